"""Proportions and their comparisons, each with a 95% interval."""

import math
from statistics import NormalDist
from typing import NamedTuple

Z = NormalDist().inv_cdf(0.975)


class Count(NamedTuple):
    favourable: int = 0
    rows: int = 0


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def rate(count: Count) -> Estimate | None:
    """With Wilson's score interval (1927), which holds for small groups and extreme rates."""
    a, n = count
    if not n:
        return None
    centre = (a + Z**2 / 2) / (n + Z**2)
    half = Z * math.sqrt(a * (n - a) / n + Z**2 / 4) / (n + Z**2)
    return Estimate(a / n, max(centre - half, 0.0), min(centre + half, 1.0))


def ratio(group: Count, reference: Count) -> Estimate | None:
    """`(a/n) / (b/m)`, with the interval `exp(±z sqrt(1/a - 1/n + 1/b - 1/m))` of Katz (1978)."""
    (a, n), (b, m) = group, reference
    if not n or not b:
        return None
    # With no favourable outcome the interval is undefined, and the worst gap would go unjudged.
    at_least = a or 0.5
    centre = (at_least / n) / (b / m)
    spread = math.exp(Z * math.sqrt(1 / at_least - 1 / n + 1 / b - 1 / m))
    return Estimate((a / n) / (b / m), centre / spread if a else 0.0, centre * spread)


def difference(group: Count, reference: Count) -> Estimate | None:
    """`a/n - b/m`, with Newcombe's interval (1998, method 10), built from the two of Wilson."""
    if not ((own := rate(group)) and (other := rate(reference))):
        return None
    gap = own.value - other.value
    below = math.hypot(own.value - own.low, other.high - other.value)
    above = math.hypot(own.high - own.value, other.value - other.low)
    return Estimate(gap, gap - below, gap + above)


def p_value(group: Count, reference: Count) -> float | None:
    """Fisher's exact test of equal rates, two-sided."""
    from scipy.stats import fisher_exact

    if not group.rows or not reference.rows:
        return None
    table = [[count.favourable, count.rows - count.favourable] for count in (group, reference)]
    return float(fisher_exact(table)[1])  # pyright: ignore[reportArgumentType]
