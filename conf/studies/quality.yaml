# The task as it is, by five-fold cross-validation.
show: [average_precision, f1, mean_probability, adverse_rate]
recipes:
  the task: {}
