"""A logistic regression for each side, fined for what its output tells of the side.

From Kamishima and others (2012). aif360's runs in a subprocess, and stops short of the optimum.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit, rel_entr

from ....udfs.models.linear import Linear
from ...stats.matrix import Matrix
from ...task.mitigation_params import PrejudiceParams
from ..methods.method import Learned
from .unmitigated import Unmitigated, of_both_sides


def fit(unmitigated: Unmitigated) -> Learned:
    """A record of neither side gets the mean of the two."""
    rows = of_both_sides(unmitigated.problem.fit.in_proportion(len(unmitigated.problem.fit)))
    by_side = coefficients(rows, unmitigated.params)
    return replace(_linear(by_side.mean(axis=0)), sides=tuple(map(_linear, by_side)))


def coefficients(rows: Matrix, params: PrejudiceParams) -> np.ndarray:
    """For each side, the weights and then the bias."""
    values = np.column_stack([rows.values, np.ones(len(rows))])
    sides = [(values[rows.side == side], rows.label[rows.side == side]) for side in (0, 1)]
    sizes = np.bincount(rows.side)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        margins = [x @ own for (x, _), own in zip(sides, flat.reshape(2, -1), strict=True)]
        means = np.array([expit(margin).mean() for margin in margins])
        overall = sizes @ means / len(rows)
        information = sizes @ (rel_entr(means, overall) + rel_entr(1 - means, 1 - overall))
        total, gradients = params.eta * information + params.C * flat @ flat / 2, []
        for (x, label), margin, mean in zip(sides, margins, means, strict=True):
            p, pull = expit(margin), params.eta * (logit(mean) - logit(overall))
            total += np.sum(np.logaddexp(0, margin) - label * margin)
            gradients.append((p - label + pull * p * (1 - p)) @ x)
        return total, np.concatenate(gradients) + params.C * flat

    start = np.zeros(2 * values.shape[1])
    return minimize(loss, start, jac=True, method="L-BFGS-B").x.reshape(2, -1)


def _linear(own: np.ndarray) -> Learned:
    return Learned(Linear(own[None, :-1], own[-1:]), lambda values: values @ own[:-1] + own[-1])
