# The generated card payments of `nightscore demo`.
kind: fraud
key: transaction_id
entity: [card, terminal]
time: time
amount: amount

label:
  column: is_fraud
  adverse_only: true      # a payment is good if no chargeback comes...
  matures_after_days: 7   # ...within a week

columns:
  transaction_id: integer
  time: timestamp
  card: {type: text, token: true}
  terminal: text
  category: category
  amount: {type: number, min: 0}
  hour: {type: integer, sql: hour(time)}

history:
  card: {count: [1d, 7d], sum: 1d, mean: 14d, since_last: 14d, against_usual: 14d, distinct: {terminal: 1d}}
  terminal: {count: 7d, adverse_rate: [1d, 7d]}

queue: {size: 20}

reasons:
  words:
    card_against_usual_14d: Far more than this card usually spends
    card_count_1d: Many payments with this card in a day
    card_distinct_terminal_1d: This card was at many terminals in a day
    terminal_adverse_rate_1d: This terminal has fresh chargebacks
    terminal_adverse_rate_7d: This terminal has had chargebacks lately
