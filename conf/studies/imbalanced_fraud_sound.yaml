# The same networks, tested on the latest transactions, and flagging where a review is worth its cost.
extends: imbalanced_fraud
set:
  model: {name: neural_network, params: {layers: [10, 25, 8], epochs: 40, batch_size: 1024}}
  decision: {by_cost: true, review_cost: 5}
