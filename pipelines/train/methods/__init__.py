"""The choices of `model.name`. Each one's settings are a class in `task/model_params.py`."""

from typing import Any

from ...task.recipe import ModelChoice
from . import boosting, linear, networks, trees
from .method import Learned, Method, Problem

METHODS = {
    "xgboost": Method(boosting.fit, needs_dense=False),
    "logistic_regression": Method(linear.fit_logistic, needs_scaling=True),
    "decision_tree": Method(trees.fit_tree),
    "random_forest": Method(trees.fit_forest),
    "adaboost": Method(trees.fit_adaboost),
    "svm": Method(linear.fit_svm, needs_scaling=True, most_rows=linear.most_svm_rows),
    "neural_network": Method(networks.fit_classifier, needs_scaling=True),
    "autoencoder": Method(networks.fit_autoencoder, needs_scaling=True, needs_labels=False),
}


def fit_model(choice: ModelChoice, problem: Problem, **settings: Any) -> Learned:
    return METHODS[choice.name].fit(problem, choice.params.model_copy(update=settings))
