"""Fits scikit-learn's logistic regression and support vector machines."""

from typing import Any

from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, LinearSVC

from ....udfs.models.kernel_machine import KernelMachine
from ....udfs.models.linear import Linear
from ...task.model_params import LogisticParams, SvmParams
from .method import Learned, Problem


def fit_logistic(problem: Problem, params: LogisticParams) -> Learned:
    return _linear(LogisticRegression(C=params.C, max_iter=1000), problem)


def fit_svm(problem: Problem, params: SvmParams) -> Learned:
    if params.kernel == "linear":
        return _linear(LinearSVC(C=params.C, random_state=problem.seed), problem)
    rows = problem.fit
    gamma = params.gamma or float(1 / (rows.values.shape[1] * (rows.values.var() or 1)))
    settings: dict[str, Any] = {**params.model_dump(), "gamma": gamma, "cache_size": 500}
    machine: Any = SVC(**settings).fit(rows.values, rows.label, rows.weight)
    degree = params.degree if params.kernel == "poly" else None
    combination = Linear(machine.dual_coef_, machine.intercept_)
    model = KernelMachine(machine.support_vectors_, combination, gamma, degree, params.coef0)
    return Learned(model, machine.decision_function)


def _linear(estimator: Any, problem: Problem) -> Learned:
    estimator.fit(problem.fit.values, problem.fit.label, problem.fit.weight)
    return Learned(Linear(estimator.coef_, estimator.intercept_), estimator.decision_function)
