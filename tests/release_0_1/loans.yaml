kind: default
label: defaulted
key: id
amount: amount

columns:
  id: integer
  age: {type: integer, min: 18, max: 120, bands: [26, 40, 62]}
  sex: {type: category, allowed: [female, male]}
  income: {type: number, missing: -1}
  spending: number
  amount: {type: number, min: 0}
  purpose: category
  branch: code
  is_owner: boolean
  opened: date
  late_now: integer
  late_before: integer
  worst_late: {type: integer, sql: "array_max(array(late_now, late_before))"}
  loan_to_income: {sql: "try_divide(amount, income)"}

protected:
  sex: male
  age: 40 to 61

reasons:
  words: {loan_to_income: The loan is large for the income}

model: {params: {n_estimators: 15, learning_rate: 0.3, max_depth: 3, folds: 0}}
