"""The tests by which a rating system is validated."""

import numpy as np
from scipy.special import bdtrc, betainc

from .intervals import Count, Estimate


def roc_auc(score: np.ndarray, label: np.ndarray, rows: np.ndarray) -> Estimate:
    """Return the ROC AUC of counted rows, with DeLong's interval (1988)."""
    rank = np.unique(score, return_inverse=True)[1]
    adverse, favourable = (np.bincount(rank, rows * (label == value)) for value in (1, 0))
    # For a row at each rank, the share of the other label's rows that it is rightly ordered with.
    of_adverse = (np.cumsum(favourable) - favourable / 2) / favourable.sum()
    of_favourable = 1 - (np.cumsum(adverse) - adverse / 2) / adverse.sum()
    auc = adverse @ of_adverse / adverse.sum()
    variance = sum(
        counts @ (shares - auc) ** 2 / (counts.sum() * max(counts.sum() - 1, 1))
        for counts, shares in ((adverse, of_adverse), (favourable, of_favourable))
    )
    return Estimate(*np.clip(Estimate.normal(auc, np.sqrt(variance)), 0, 1))


def jeffreys_test(defaults: Count, probability: float) -> float:
    """Return the distribution function of Beta(D + ½, N - D + ½) at the probability.

    A small value says that the probability is too low.
    """
    return float(betainc(defaults.events + 0.5, defaults.complement.events + 0.5, probability))


def binomial_test(defaults: Count, probability: float) -> float:
    """Return the chance of so many defaults or more."""
    return float(bdtrc(defaults.events - 1, defaults.rows, probability))


def herfindahl(sizes: np.ndarray) -> float:
    """Return the sum of the squared shares."""
    return float(((sizes / sizes.sum()) ** 2).sum())
