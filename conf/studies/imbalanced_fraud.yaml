# The study of losses and resampling on the ULB transactions, under its own protocol (docs/studies.md).
folds: 1
show: [average_precision, flag_rate, missed_amount, total_cost, seconds_per_epoch]
set:
  time: null  # a random split
  features.exclude: time
  model: {name: neural_network, params: {layers: [10, 25, 8], epochs: 40, patience: 0, batch_size: 1024, weighting: min_max}}
  decision: {as_fitted: true, review_cost: 5}

recipes:
  cross-entropy: {}
  focal loss: {model.params.loss: focal}
  asymmetric loss: {model.params.loss: asymmetric}
  cross-entropy by amount: {model.params.loss: cross_entropy_by_amount}
  focal loss by amount: {model.params.loss: focal_by_amount}
  SMOTE: {imbalance: smote}
  NearMiss 1: {imbalance: {name: near_miss, version: 1}, model.params.batch_size: 32}
  NearMiss 2: {imbalance: {name: near_miss, version: 2}, model.params.batch_size: 32}
  NearMiss 3: {imbalance: {name: near_miss, version: 3}, model.params.batch_size: 32}
