# The same mitigations at the task's own threshold, which flags as many as a lender would.
extends: fair_credit
rank_by: roc_auc
show: [disparate_impact, f1, flag_rate, equal_opportunity_difference, responsibility_score]
set:
  model: {params: {max_depth: 3, learning_rate: 0.1, early_stopping_rounds: 30}}
  mitigation.group_at_decision: true
