kind: fraud
key: transaction_id
entity: [card, terminal]
time: time
amount: amount

label: {column: is_fraud, adverse_only: true, matures_after_days: 3, known_after_days: 3}

columns:
  transaction_id: integer
  time: timestamp
  card: {type: text, token: true}
  terminal: text
  category: category
  amount: {type: number, min: 0}
  hour: {type: integer, sql: hour(time)}

history:
  card: {count: [1d, 7d], sum: 1d, mean: 7d, since_last: 7d, against_usual: 7d, distinct: {terminal: 1d}}
  terminal: {adverse_rate: 7d}

queue: {size: 5}

model: {params: {n_estimators: 15, learning_rate: 0.3, max_depth: 3}}
