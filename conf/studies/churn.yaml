# The study of Orange's churners (docs/studies.md).
show: [f1]
set:
  prepare: {impute: auto, pool_above: 100}
  model: adaboost

recipes:
  adaboost: {}
  adaboost, oversampled: {imbalance: random_over}
  adaboost, median for all gaps: {prepare.impute: median}
  adaboost, filter: {prepare.select: filter, prepare.keep: 40}
  adaboost, wrapper: {prepare.select: wrapper, prepare.keep: 40}
  adaboost, lasso: {prepare.select: lasso, prepare.keep: 40}
  logistic regression: {model: logistic_regression}
  one full tree: {model: {name: decision_tree, params: {max_depth: null, min_samples_leaf: 1}}}
  xgboost: {model: xgboost, prepare: {}}
