"""The choices of `model.name`. Each one's settings are a class in `task/model_params.py`."""

from . import boosting, linear, trees
from .method import Method

METHODS = {
    "xgboost": Method(boosting.fit, needs_dense=False),
    "logistic_regression": Method(linear.fit_logistic, needs_scaling=True),
    "decision_tree": Method(trees.fit_tree),
    "random_forest": Method(trees.fit_forest),
    "adaboost": Method(trees.fit_adaboost),
    "svm": Method(linear.fit_svm, needs_scaling=True, most_rows=linear.most_svm_rows),
}
