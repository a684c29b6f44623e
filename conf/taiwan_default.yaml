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
  headroom: {sql: limit_bal - bill_amt1}
  mean_utilisation:
    sql: try_divide(bill_amt1 + bill_amt2 + bill_amt3 + bill_amt4 + bill_amt5 + bill_amt6, 6 * limit_bal)
  utilisation_change: {sql: "try_divide(bill_amt1 - bill_amt6, limit_bal)"}
  mean_payment: {sql: (pay_amt1 + pay_amt2 + pay_amt3 + pay_amt4 + pay_amt5 + pay_amt6) / 6}
  # A month's payment settles the bill of the month before.
  share_repaid:
    sql: >-
      try_divide(pay_amt1 + pay_amt2 + pay_amt3 + pay_amt4 + pay_amt5,
        greatest(bill_amt2 + bill_amt3 + bill_amt4 + bill_amt5 + bill_amt6, 0))
  new_charges: {sql: bill_amt1 - bill_amt2 + pay_amt1}
  worst_delay: {type: integer, sql: "greatest(pay_1, pay_2, pay_3, pay_4, pay_5, pay_6)"}
  months_late:
    type: integer
    sql: >-
      if(pay_1 > 0, 1, 0) + if(pay_2 > 0, 1, 0) + if(pay_3 > 0, 1, 0)
      + if(pay_4 > 0, 1, 0) + if(pay_5 > 0, 1, 0) + if(pay_6 > 0, 1, 0)
  # As the study recodes them: "nothing owed" and "paid in full" are one level, 0.
  status_1: {type: integer, sql: "greatest(pay_1, -1) + 1"}
  status_2: {type: integer, sql: "greatest(pay_2, -1) + 1"}
  status_3: {type: integer, sql: "greatest(pay_3, -1) + 1"}
  status_4: {type: integer, sql: "greatest(pay_4, -1) + 1"}
  status_5: {type: integer, sql: "greatest(pay_5, -1) + 1"}
  status_6: {type: integer, sql: "greatest(pay_6, -1) + 1"}

features:
  exclude: [exposure, status_1, status_2, status_3, status_4, status_5, status_6]

protected:  # each with its reference group; none of them is a feature
  sex: male
  age: 40 to 61
  marriage: married

mitigation: {attribute: age, groups: under 26}  # whom a mitigation, if one is named, protects

train:
  where: education IS NOT NULL AND marriage IS NOT NULL

study: credit_default
