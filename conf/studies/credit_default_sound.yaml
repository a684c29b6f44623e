# The same recipes on the same rows, with no protected feature and a threshold chosen on validation rows.
extends: credit_default
set:
  train: {where: education IS NOT NULL AND marriage IS NOT NULL, test: 0.25, validation: 0.15}
  features: [limit_bal, education, status_1, status_2, status_3, status_4, status_5, status_6,
    bill_amt1, bill_amt2, bill_amt3, bill_amt4, bill_amt5, bill_amt6, pay_amt1, pay_amt2, pay_amt3, pay_amt4, pay_amt5, pay_amt6]
  prepare: {scale: min_max, max_correlation: 0.92, components: 12}
