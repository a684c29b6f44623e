# Card holders in Taiwan in 2005, and whether they defaulted the next month (docs/data-sets.md).
kind: default
label: default payment next month
key: id
amount: exposure

columns:
  id: integer
  limit_bal: {type: number, min: 0}
  sex: {type: category, recode: {1: male, 2: female}, allowed: [male, female]}
  education:
    type: category
    recode: {1: graduate school, 2: university, 3: high school, 4: other}
    missing: [0, 5, 6]  # codes that the publisher does not explain
  marriage: {type: category, recode: {1: married, 2: single, 3: other}, missing: 0}
  age: {type: integer, min: 18, max: 120, bands: [26, 40, 62]}
  pay_1: {type: integer, from: [PAY_0, PAY_1], about: Months late with the latest payment.}
  pay_2..pay_6: integer
  bill_amt1..bill_amt6: number
  pay_amt1..pay_amt6: number
  exposure: {sql: "greatest(bill_amt1, 0)", about: The balance owed.}
  utilisation: {sql: "try_divide(bill_amt1, limit_bal)"}

features:
  exclude: exposure

protected:  # each with its reference group; none of them is a feature
  sex: male
  age: 40 to 61
  marriage: married

train:
  where: education IS NOT NULL AND marriage IS NOT NULL
