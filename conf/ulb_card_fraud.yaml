# Two days of European card transactions, from Worldline and the ULB (docs/data-sets.md).
# The file has no identifier, so a record is known by its file and row.
kind: fraud
label: Class
time: time      # the model is tested on the last 20%
amount: amount

columns:
  time: {type: number, about: Seconds since the first transaction.}
  v1..v28: {type: number, about: A principal component of the confidential features.}
  amount: {type: number, min: 0}

study: imbalanced_fraud
