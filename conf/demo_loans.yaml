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
  loan_to_income: {sql: "try_divide(loan_amount, income)"}

protected:  # each with its reference group
  sex: male
  age: 40 to 61
