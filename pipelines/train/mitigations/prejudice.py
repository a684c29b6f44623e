"""The prejudice remover (Kamishima and others, 2012).

Each group has a logistic regression, penalised by the mutual information of output and group.
aif360's version runs in a subprocess, and stops short of the optimum.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit, rel_entr

from ....udfs.models.linear import Linear
from ...stats.matrix import Matrix
from ...task.mitigation_params import PrejudiceParams
from ..methods.method import Learned
from .unmitigated import Unmitigated, compared_rows


def fit(unmitigated: Unmitigated) -> Learned:
    """Fit a model for each group. A record of neither group gets their mean coefficients."""
    rows = compared_rows(unmitigated.problem.fit.in_proportion(len(unmitigated.problem.fit)))
    by_group = coefficients(rows, unmitigated.params)
    return replace(_linear(by_group.mean(axis=0)), by_group=tuple(map(_linear, by_group)))


def coefficients(rows: Matrix, params: PrejudiceParams) -> np.ndarray:
    """Return a row for each group, with its weights and then its bias."""
    values = np.column_stack([rows.values, np.ones(len(rows))])
    groups = [(values[rows.group == group], rows.label[rows.group == group]) for group in (0, 1)]
    sizes = np.bincount(rows.group)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        margins = [x @ weights for (x, _), weights in zip(groups, flat.reshape(2, -1), strict=True)]
        means = np.array([expit(margin).mean() for margin in margins])
        overall = sizes @ means / len(rows)
        information = sizes @ (rel_entr(means, overall) + rel_entr(1 - means, 1 - overall))
        total, gradients = params.eta * information + params.C * flat @ flat / 2, []
        for (x, label), margin, mean in zip(groups, margins, means, strict=True):
            p, penalty_slope = expit(margin), params.eta * (logit(mean) - logit(overall))
            total += np.sum(np.logaddexp(0, margin) - label * margin)
            gradients.append((p - label + penalty_slope * p * (1 - p)) @ x)
        return total, np.concatenate(gradients) + params.C * flat

    start = np.zeros(2 * values.shape[1])
    return minimize(loss, start, jac=True, method="L-BFGS-B").x.reshape(2, -1)


def _linear(row: np.ndarray) -> Learned:
    weights, bias = row[:-1], row[-1:]
    return Learned(Linear(weights[None], bias), lambda values: values @ weights + bias)
