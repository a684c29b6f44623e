# The study of Taiwan's card defaults, under its own protocol (docs/studies.md).
folds: 1
rank_by: f1
show: [roc_auc, precision, recall]
set:
  train: {where: education IS NOT NULL AND marriage IS NOT NULL, test: 0.25, validation: 0.075}
  features:
    allow_protected: [sex, age, marriage]
    include: [limit_bal, sex, education, marriage, age, status_1, status_2, status_3, status_4, status_5, status_6,
      bill_amt1, bill_amt2, bill_amt3, bill_amt4, bill_amt5, bill_amt6, pay_amt1, pay_amt2, pay_amt3, pay_amt4, pay_amt5, pay_amt6]
  prepare: {scale: min_max, max_correlation: 0.92, components: 12}
  decision: {as_fitted: true}

recipes:
  - logistic regression:
      model: logistic_regression
      tune: {metric: f1, params: {C: [0.0001, 0.001, 0.01, 0.1, 1, 10]}}
    decision tree: {model: {name: decision_tree, params: {min_samples_leaf: 1}}}
    random forest: {model: {name: random_forest, params: {min_samples_leaf: 1}}}
    linear SVM: {model: {name: svm, params: {kernel: linear}}}
    polynomial SVM: {model: {name: svm, params: {kernel: poly, C: 100}}}
    RBF SVM: {model: svm}
  - PCA: {}
    SMOTE: {imbalance: smote}
    cluster centroids: {imbalance: cluster_centroids}
