# The generated loan applications of `nightscore demo`.
kind: default
label: defaulted
key: application_id
amount: loan_amount

columns:
  application_id: integer
  age: {type: integer, min: 18, max: 120, bands: [26, 40, 62]}
  sex: {type: category, allowed: [female, male]}
  income: number
  loan_amount: {type: number, min: 0}
  purpose: category
  history_years: number
  late_payments: integer
  surname: text
  zip_code: text
  loan_to_income: {sql: "try_divide(loan_amount, income)"}

protected:  # each with its reference group
  sex: male
  age: 40 to 61

audit:
  estimate_race: {surname: surname, zip: zip_code}
  controls: [loan_to_income, late_payments, history_years]

decision:
  threshold: 0.25
  rules:
    - {name: many_late_payments, when: late_payments >= 4, flag: true, code: R09, wording: Four or more late payments}
  scale: {points: 600, odds: 50, double: 20, range: [300, 850]}
  grades: {A: 0.03, B: 0.06, C: 0.12, D: 0.25, E: 1}

reasons:
  codes:
    R01: {features: [loan_to_income, loan_amount]}
    R02: {features: income, low: Income is low for the loan, missing: No income on file}
    R03: {features: late_payments, high: Late payments on file}
    R04: {features: history_years, low: Credit history is short}
    R05: {features: purpose}

shadow: [2]  # a logistic regression, which the demo trains second
