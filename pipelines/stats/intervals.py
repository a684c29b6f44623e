"""Proportions and their comparisons, with 95% intervals. All take arrays, and give NaN for 0/0."""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

Z = NormalDist().inv_cdf(0.975)
# For two independent intervals that must hold together (Šidák).
Z_OF_TWO = NormalDist().inv_cdf((1 + 0.95**0.5) / 2)


class Count(NamedTuple):
    hits: Any
    rows: Any

    @property
    def misses(self) -> Count:
        return Count(self.rows - self.hits, self.rows)


class Estimate(NamedTuple):
    value: Any
    low: Any = np.nan
    high: Any = np.nan

    @classmethod
    def normal(cls, value: Any, standard_error: Any) -> Estimate:
        return cls(value, value - Z * standard_error, value + Z * standard_error)

    def times(self, factor: Any) -> Estimate:
        return Estimate(*(part * factor for part in self))


def share(part: Any, whole: Any) -> Any:
    return part / np.where(whole == 0, np.nan, whole)


def rate(count: Count, z: float = Z) -> Estimate:
    """With Wilson's score interval (1927), which holds for small groups and extreme rates."""
    a, n = count
    centre = (a + z**2 / 2) / (n + z**2)
    half = z * np.sqrt(share(a * (n - a), n) + z**2 / 4) / (n + z**2)
    return Estimate(share(a, n), np.maximum(centre - half, 0), np.minimum(centre + half, 1))


def ratio(group: Count, reference: Count) -> Estimate:
    """`(a/n) / (b/m)`, with the interval `exp(±z sqrt(1/a - 1/n + 1/b - 1/m))` of Katz (1978)."""
    (a, n), (b, m) = group, reference
    # With no hits the interval is undefined, and the worst gap would go unjudged.
    a_or_half, b_or_half = np.maximum(a, 0.5), np.maximum(b, 0.5)
    centre = share(a_or_half, n) / share(b_or_half, m)
    # With no misses a side would count as certain, however few its rows.
    variance = sum(
        share(np.maximum(rows - hits, 0.5), rows * hits)
        for hits, rows in ((a_or_half, n), (b_or_half, m))
    )
    spread = np.exp(Z * np.sqrt(variance))
    high = np.where(b == 0, np.nan, centre * spread)
    return Estimate(share(share(a, n), share(b, m)), (a > 0) * centre / spread, high)


def odds_ratio(group: Count, reference: Count) -> Estimate:
    """With Woolf's interval (1955)."""
    cells = group.hits, group.misses.hits, reference.hits, reference.misses.hits
    value = share(cells[0] * cells[3], cells[1] * cells[2])
    spread = np.exp(Z * np.sqrt(sum(share(1, cell) for cell in cells)))
    return Estimate(value, value / spread, value * spread)


def difference(group: Count, reference: Count, z: float = Z) -> Estimate:
    """`a/n - b/m`, with Newcombe's interval (1998, method 10), built from the two of Wilson."""
    own, other = rate(group, z), rate(reference, z)
    gap = own.value - other.value
    below = np.hypot(own.value - own.low, other.high - other.value)
    above = np.hypot(own.high - own.value, other.value - other.low)
    return Estimate(gap, gap - below, gap + above)


def larger_gap(first: tuple[Count, Count], second: tuple[Count, Count]) -> Estimate:
    """The larger in size of two differences."""
    gaps = [difference(*pair, Z_OF_TWO) for pair in (first, second)]
    return Estimate(
        np.maximum(*(np.abs(gap.value) for gap in gaps)),
        np.maximum(*(np.maximum(np.maximum(gap.low, -gap.high), 0) for gap in gaps)),
        np.maximum(*(np.maximum(gap.high, -gap.low) for gap in gaps)),
    )


def z_score(group: Count, reference: Count) -> Any:
    (a, n), (b, m) = group, reference
    pooled = share(a + b, n + m)
    spread = np.sqrt(pooled * (1 - pooled) * (share(1, n) + share(1, m)))
    return share(share(a, n) - share(b, m), spread)


def observed_to_expected(observed: Count, expected: Any, variance: Any) -> Estimate:
    """Wilson's interval, for as many equal chances as would vary like these unequal ones."""
    mean = share(expected, observed.rows)
    weight = share(observed.rows * mean * (1 - mean), variance)
    return rate(Count(observed.hits * weight, observed.rows * weight)).times(share(1, mean))


def auc_error(auc: float, negatives: float, positives: float) -> float:
    """The standard error of a ROC AUC, by Hanley and McNeil (1982)."""
    of_positives = (positives - 1) * (auc / (2 - auc) - auc**2)
    of_negatives = (negatives - 1) * (2 * auc**2 / (1 + auc) - auc**2)
    return float(np.sqrt((auc * (1 - auc) + of_positives + of_negatives) / (positives * negatives)))
