# The generated card transactions of `nightscore demo`.
kind: fraud
label: is_fraud
key: transaction_id
time: time
amount: amount

columns:
  transaction_id: text
  time: timestamp
  amount: {type: number, min: 0}
  merchant_type: category
  is_online: boolean
  km_from_home: number
  hour: {type: integer, sql: hour(time)}
