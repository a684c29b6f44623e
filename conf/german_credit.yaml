# A German bank's loans, each rated good or bad (docs/data-sets.md). The file has no header.
kind: default
label: {column: rating, adverse: 2, favourable: 1}
amount: credit_amount

source:
  names: [checking_account, duration, credit_history, purpose, credit_amount, savings, employment,
    instalment_rate, personal_status, other_debtors, residence_years, property, age, other_plans,
    housing, existing_credits, job, dependants, telephone, foreign_worker, rating]

columns:
  checking_account: category
  duration: {type: number, about: Months.}
  credit_history: category
  purpose: category
  credit_amount: {type: number, min: 0}
  savings: category
  employment: category
  instalment_rate: number
  personal_status: category  # sex and marital status in one code
  other_debtors: category
  residence_years: number
  property: category
  age: {type: integer, min: 18, max: 120, bands: [26, 40, 62]}
  other_plans: category
  housing: category
  existing_credits: number
  job: category
  dependants: number
  telephone: category
  foreign_worker: {type: category, recode: {A201: "yes", A202: "no"}}
  sex:  # by the publisher's code book, whose meanings are disputed
    type: category
    from: personal_status
    recode: {A91: male, A92: female, A93: male, A94: male, A95: female}
  monthly_amount: {sql: "try_divide(credit_amount, duration)"}

protected:  # each with its reference group; personal_status, as the source of sex, is no feature either
  age: 26 to 39
  sex: male
  foreign_worker: "no"

mitigation: {attribute: age, groups: under 26}  # whom a mitigation, if one is named, protects
