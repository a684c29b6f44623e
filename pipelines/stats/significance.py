"""Tests of equal rates, and their correction for being many."""

from typing import Any

import numpy as np
from scipy.special import ndtr

from ...udfs.compiled import compiled
from .intervals import Count


def fisher(group: Count, reference: Count) -> np.ndarray:
    """Fisher's exact test, two-sided. SciPy's takes minutes over a national year's lenders."""
    return _fisher(*(np.array(part, np.int64, ndmin=1) for part in (*group, *reference)))


@compiled
def _fisher(a: np.ndarray, n: np.ndarray, b: np.ndarray, m: np.ndarray) -> np.ndarray:
    found = np.full(len(a), np.nan)
    for at in np.flatnonzero(n * m):
        observed, own, other, hits = int(a[at]), int(n[at]), int(m[at]), int(a[at] + b[at])
        mode = (hits + 1) * (own + 1) // (own + other + 2)
        # Each table's chance relative to the likeliest one's, from one neighbour to the next.
        chance, step = 1.0, 1 if observed > mode else -1
        for count in range(mode, observed, step):
            chance *= _next(count, step, own, other, hits)
            if chance < 1e-300:
                break
        limit, total = chance * (1 + 1e-9), 1.0
        as_rare = 1.0 if limit >= 1 else 0.0
        for step in (1, -1):
            count, chance = mode, 1.0
            while chance > max(limit * 1e-17, 1e-305):
                chance *= _next(count, step, own, other, hits)
                count, total, as_rare = (
                    count + step,
                    total + chance,
                    as_rare + chance * (chance <= limit),
                )
        found[at] = as_rare / total
    return found


@compiled
def _next(count: int, step: int, own: int, other: int, hits: int) -> float:
    """The hypergeometric chance of `count + step` hits in the group, over that of `count`."""
    if step > 0:
        return (own - count) / (count + 1) * (hits - count) / (other - hits + count + 1)
    return count / (own - count + 1) * (other - hits + count) / (hits - count + 1)


def two_sided(z: Any) -> Any:
    return 2 * ndtr(-np.abs(z))


def q_values(p_values: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's (1995), over the tests that are not NaN."""
    found, tested = np.full(len(p_values), np.nan), np.flatnonzero(~np.isnan(p_values))
    order = tested[np.argsort(-p_values[tested])]
    found[order] = np.minimum.accumulate(
        p_values[order] * len(order) / np.arange(len(order), 0, -1)
    )
    return found
