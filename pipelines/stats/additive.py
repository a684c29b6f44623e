"""A logistic regression on binned features, whose effects may be held to a shape."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, logit


@dataclass(frozen=True)
class Term:
    """One feature. Its effect on each bin is `basis @ parameters`."""

    bin: np.ndarray  # of each row
    basis: np.ndarray
    variance: np.ndarray  # of each parameter's normal prior
    sign: np.ndarray  # that each parameter must have, or 0


class Additive(NamedTuple):
    base: float
    effects: list[np.ndarray]
    margin: np.ndarray  # of each row


def fit_additive(terms: Sequence[Term], label: np.ndarray, weight: np.ndarray) -> Additive:
    """Find the most probable parameters, by SciPy's L-BFGS-B."""
    rate = np.average(label, weights=weight)
    intercept = Term(np.zeros(len(label), int), np.ones((1, 1)), np.array([np.inf]), np.zeros(1))
    terms = [intercept, *terms]
    starts = np.cumsum([0, *(len(term.basis) for term in terms)])
    columns = np.column_stack([term.bin for term in terms]) + starts[:-1]
    row_starts = np.arange(len(label) + 1) * len(terms)
    one_hot = sparse.csr_array(
        (np.ones(columns.size), columns.ravel(), row_starts), (len(label), starts[-1])
    )
    basis = sparse.block_diag([sparse.coo_array(term.basis) for term in terms], "csr")
    variance, sign = (np.concatenate([getattr(t, n) for t in terms]) for n in ("variance", "sign"))
    # On this scale the loss curves alike in each parameter, which the search needs.
    scale = (rate * (1 - rate) * (weight @ one_hot) @ basis.power(2) + 1 / variance) ** -0.5

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        parameters = scaled * scale
        margin = logit(rate) + one_hot @ (basis @ parameters)
        prior = parameters / variance
        total = weight @ (np.logaddexp(0, margin) - label * margin) + prior @ parameters / 2
        return total, scale * ((weight * (expit(margin) - label)) @ one_hot @ basis + prior)

    bounds = np.column_stack([np.where(sign > 0, 0, -np.inf), np.where(sign < 0, 0, np.inf)])
    start, options = np.zeros(len(scale)), {"ftol": 1e-8, "maxiter": 500}
    optimum = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    effects = basis @ (optimum.x * scale)
    base, *by_term = np.split(effects, starts[1:-1])
    return Additive(float(logit(rate) + base[0]), by_term, logit(rate) + one_hot @ effects)
