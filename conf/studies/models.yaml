# Each model with its default settings, for any task.
set: {tune: {}, mitigation.name: none, mitigation.params: {}}
recipes:
  xgboost: {model: xgboost}
  logistic regression: {model: logistic_regression}
  decision tree: {model: decision_tree}
  random forest: {model: random_forest}
  adaboost: {model: adaboost}
  svm: {model: svm}
  neural network: {model: neural_network}
