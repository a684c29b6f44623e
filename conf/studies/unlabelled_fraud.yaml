# The study of an autoencoder on the ULB transactions (docs/studies.md). Labels only measure it.
folds: 1
show: [average_precision, precision, recall, flag_rate]
set:
  time: null  # a random split
  features.exclude: time
  train: {test: 0.2965, validation: 0.1407}  # 200,000 legitimate rows, a fifth of them to validate
  model: autoencoder

recipes:
  - unit length: {prepare: {log: amount, scale: [unit_length, min_max]}}
    standardised: {prepare: {log: amount}}
  - z-score over 3: {decision: {z_score: 3}}
    top 0.5%: {decision: {flag_rate: 0.005}}
