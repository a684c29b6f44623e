"""Tests of equal rates, and the correction for multiple testing."""

from typing import Any

import numpy as np
from scipy.special import ndtr

from ...udfs.compiled import compiled
from .intervals import Count


def fisher(group: Count, reference: Count) -> np.ndarray:
    """Return the two-sided p-values of Fisher's exact test.

    SciPy's takes minutes over a national year's lenders.
    """
    return _fisher(*(np.array(part, np.int64, ndmin=1) for part in (*group, *reference)))


@compiled
def _fisher(a: np.ndarray, n: np.ndarray, b: np.ndarray, m: np.ndarray) -> np.ndarray:
    p_values = np.full(len(a), np.nan)
    for table in np.flatnonzero(n * m):
        observed = int(a[table])
        size = int(n[table])
        other_size = int(m[table])
        events = int(a[table] + b[table])
        mode = (events + 1) * (size + 1) // (size + other_size + 2)
        # Probabilities are relative to the mode's, and each follows from its neighbour's.
        probability, step = 1.0, 1 if observed > mode else -1
        for count in range(mode, observed, step):
            probability *= _next(count, step, size, other_size, events)
            if probability < 1e-300:
                break
        limit, total = probability * (1 + 1e-9), 1.0
        tail = 1.0 if limit >= 1 else 0.0
        for step in (1, -1):
            count, probability = mode, 1.0
            while probability > max(limit * 1e-17, 1e-305):
                probability *= _next(count, step, size, other_size, events)
                count += step
                total += probability
                tail += probability * (probability <= limit)
        p_values[table] = tail / total
    return p_values


@compiled
def _next(count: int, step: int, size: int, other_size: int, events: int) -> float:
    """Return the hypergeometric `P(count + step) / P(count)` of the group's events."""
    if step > 0:
        return (size - count) / (count + 1) * (events - count) / (other_size - events + count + 1)
    return count / (size - count + 1) * (other_size - events + count) / (events - count + 1)


def two_sided(z: Any) -> Any:
    """Return the two-sided p-value of a standard normal statistic."""
    return 2 * ndtr(-np.abs(z))


def q_values(p_values: np.ndarray) -> np.ndarray:
    """Return the Benjamini-Hochberg (1995) adjusted p-values. A NaN counts as no test.

    Of m sorted p-values, the i-th becomes the smallest `p[j] * m / j` with `j >= i`.
    """
    # SciPy has this, but importing scipy.stats would add 0.4 s to every night.
    adjusted = np.full(len(p_values), np.nan)
    tested = np.flatnonzero(~np.isnan(p_values))
    descending = tested[np.argsort(-p_values[tested])]
    ranks = np.arange(len(tested), 0, -1)
    adjusted[descending] = np.minimum.accumulate(p_values[descending] * len(tested) / ranks)
    return adjusted
