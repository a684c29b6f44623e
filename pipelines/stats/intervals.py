"""Proportions and their comparisons, with 95% confidence intervals.

The functions take arrays with one value per group, and return NaN for 0/0.
"""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

Z = NormalDist().inv_cdf(0.975)
# Šidák's correction, for two independent intervals that must hold together.
Z_OF_TWO = NormalDist().inv_cdf((1 + 0.95**0.5) / 2)


class Count(NamedTuple):
    """The number of rows with some outcome, out of all rows."""

    events: Any
    rows: Any

    @property
    def complement(self) -> Count:
        """The count of the rows without the outcome."""
        return Count(self.rows - self.events, self.rows)


class Estimate(NamedTuple):
    """A value with its confidence interval."""

    value: Any
    low: Any = np.nan
    high: Any = np.nan

    @classmethod
    def normal(cls, value: Any, standard_error: Any) -> Estimate:
        """Return `value ± z * standard_error`."""
        return cls(value, value - Z * standard_error, value + Z * standard_error)

    def times(self, factor: Any) -> Estimate:
        return Estimate(*(part * factor for part in self))


def share(part: Any, whole: Any) -> Any:
    """Return `part / whole`, or NaN where `whole` is 0."""
    return part / np.where(whole == 0, np.nan, whole)


def rate(count: Count, z: float = Z) -> Estimate:
    """Return `a/n` with Wilson's score interval (1927).

    The interval is `(a + z²/2 ± z sqrt(a(n - a)/n + z²/4)) / (n + z²)`. It holds for small groups
    and extreme rates.
    """
    # statsmodels has this, but importing it would add 0.5 s to every night.
    a, n = count
    centre = (a + z**2 / 2) / (n + z**2)
    half_width = z * np.sqrt(share(a * (n - a), n) + z**2 / 4) / (n + z**2)
    return Estimate(
        share(a, n), np.maximum(centre - half_width, 0), np.minimum(centre + half_width, 1)
    )


def ratio(group: Count, reference: Count) -> Estimate:
    """Return `(a/n) / (b/m)` with Katz's interval (1978).

    The interval is the ratio times `exp(±z sqrt(1/a - 1/n + 1/b - 1/m))`.
    """
    (a, n), (b, m) = group, reference
    # With no events the interval is undefined, and the worst gap would go unjudged.
    a_or_half, b_or_half = np.maximum(a, 0.5), np.maximum(b, 0.5)
    centre = share(a_or_half, n) / share(b_or_half, m)
    # A rate of 100% would have no variance, however few the group's rows.
    variance = sum(
        share(np.maximum(rows - events, 0.5), rows * events)
        for events, rows in ((a_or_half, n), (b_or_half, m))
    )
    spread = np.exp(Z * np.sqrt(variance))
    low = (a > 0) * centre / spread  # a product, so that an empty group stays NaN
    high = np.where(b == 0, np.nan, centre * spread)
    return Estimate(share(share(a, n), share(b, m)), low, high)


def odds_ratio(group: Count, reference: Count) -> Estimate:
    """Return the 2x2 table's `ad / bc` with Woolf's interval (1955).

    The interval is the ratio times `exp(±z sqrt(1/a + 1/b + 1/c + 1/d))`.
    """
    a, b = group.events, group.complement.events
    c, d = reference.events, reference.complement.events
    value = share(a * d, b * c)
    spread = np.exp(Z * np.sqrt(sum(share(1, cell) for cell in (a, b, c, d))))
    return Estimate(value, value / spread, value * spread)


def difference(group: Count, reference: Count, z: float = Z) -> Estimate:
    """Return `a/n - b/m` with Newcombe's interval (1998, method 10)."""
    # statsmodels has this, but importing it would add 0.5 s to every night.
    group_rate, reference_rate = rate(group, z), rate(reference, z)
    gap = group_rate.value - reference_rate.value
    below = np.hypot(group_rate.value - group_rate.low, reference_rate.high - reference_rate.value)
    above = np.hypot(group_rate.high - group_rate.value, reference_rate.value - reference_rate.low)
    return Estimate(gap, gap - below, gap + above)


def larger_gap(first: tuple[Count, Count], second: tuple[Count, Count]) -> Estimate:
    """Return the larger of two absolute differences, each between a group and its reference."""
    gaps = [difference(*pair, Z_OF_TWO) for pair in (first, second)]
    return Estimate(
        np.maximum(*(np.abs(gap.value) for gap in gaps)),
        np.maximum(*(np.maximum(np.maximum(gap.low, -gap.high), 0) for gap in gaps)),
        np.maximum(*(np.maximum(gap.high, -gap.low) for gap in gaps)),
    )


def z_score(group: Count, reference: Count) -> Any:
    """Return the pooled two-proportion statistic `(a/n - b/m) / sqrt(p(1 - p)(1/n + 1/m))`."""
    (a, n), (b, m) = group, reference
    pooled = share(a + b, n + m)
    standard_error = np.sqrt(pooled * (1 - pooled) * (share(1, n) + share(1, m)))
    return share(share(a, n) - share(b, m), standard_error)


def observed_to_expected(observed: Count, expected: Any, variance: Any) -> Estimate:
    """Return observed over expected events, with Wilson's interval at an effective sample size.

    The rows have unequal probabilities. The effective size is the number of rows of equal
    probability whose rate would have the same variance.
    """
    mean = share(expected, observed.rows)
    weight = share(observed.rows * mean * (1 - mean), variance)
    return rate(Count(observed.events * weight, observed.rows * weight)).times(share(1, mean))


def auc_error(auc: float, negatives: float, positives: float) -> float:
    """Return the standard error of a ROC AUC (Hanley and McNeil, 1982)."""
    positive_term = (positives - 1) * (auc / (2 - auc) - auc**2)
    negative_term = (negatives - 1) * (2 * auc**2 / (1 + auc) - auc**2)
    return float(
        np.sqrt((auc * (1 - auc) + positive_term + negative_term) / (positives * negatives))
    )
