# What fair boosting gains and costs at an equal flag rate, by five-fold cross-validation.
show: [disparate_impact, flag_rate, f1, strength]
recipes:
  unmitigated: {mitigation.name: none}
  reweighing: {mitigation.name: reweighing}
  fair boosting: {mitigation.name: fair_boosting}
