# The search for a less discriminatory alternative, for any task with a protected column
# (docs/mitigations.md). No recipe here needs the group to decide.
alternatives: true
drop_proxies: 5
folds: 3
show: [disparate_impact, flag_rate, f1]
set: {mitigation.name: none, mitigation.params: {}}

recipes:
  the task: {}
  reweighing: {mitigation.name: reweighing}
  grid search: {mitigation.name: grid_search}
  fair boosting 0.1: {model.name: xgboost, mitigation.name: fair_boosting, mitigation.params.strength: 0.1}
  fair boosting 0.2: {model.name: xgboost, mitigation.name: fair_boosting, mitigation.params.strength: 0.2}
  fair boosting 0.4: {model.name: xgboost, mitigation.name: fair_boosting, mitigation.params.strength: 0.4}
  fair boosting 0.8: {model.name: xgboost, mitigation.name: fair_boosting, mitigation.params.strength: 0.8}
  fair boosting 1.6: {model.name: xgboost, mitigation.name: fair_boosting, mitigation.params.strength: 1.6}
