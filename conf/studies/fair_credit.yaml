# The study of fair credit scoring, which decides at a probability of one half (docs/studies.md).
# It runs on any task with a protected column.
folds: 1
rank_by: responsibility_score
show: [disparate_impact, accuracy, roc_auc, flag_rate, statistical_parity_difference, equal_opportunity_difference]
approve_everyone: true
set:
  model: {params: {max_depth: 3, learning_rate: 0.1, early_stopping_rounds: 30}}
  decision: {threshold: 0.5}
  mitigation.group_at_decision: true

recipes:
  xgboost: {mitigation.name: none}
  lfr: {mitigation.name: lfr}
  disparate impact remover: {mitigation.name: disparate_impact_remover}
  reweighing: {mitigation.name: reweighing}
  exponentiated gradient: {mitigation.name: exponentiated_gradient}
  grid search: {mitigation.name: grid_search}
  gerryfair: {mitigation.name: gerryfair}
  prejudice remover: {mitigation.name: prejudice_remover}
  adversarial debiasing: {mitigation.name: adversarial_debiasing}
  equalized odds: {mitigation.name: equalized_odds}
  calibrated equalized odds: {mitigation.name: calibrated_equalized_odds}
  reject option: {mitigation.name: reject_option}
  hybrid: {mitigation.name: hybrid}
  fair boosting: {mitigation.name: fair_boosting}
