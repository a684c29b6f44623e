"""From each group's counts to its metrics and their status."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from ..task.schema import Audit
from .intervals import Count, Estimate, difference, p_value, rate, ratio

Status = Literal["pass", "fail", "inconclusive", "insufficient_data"]
# Which rows were counted: all of a subject's, or the unseen ones with label 0.
Basis = Literal["all", "deserving"]
GroupCounts = Mapping[str, Mapping[Basis, Count]]


@dataclass(frozen=True)
class Comparison:
    basis: Basis
    estimate: Callable[[Count, Count], Estimate | None]
    floor: Callable[[Audit], float | None]


def _gap_floor(limits: Audit) -> float | None:
    return None if limits.max_difference is None else -limits.max_difference


COMPARISONS = {
    "disparate_impact": Comparison("all", ratio, lambda limits: limits.min_disparate_impact),
    "statistical_parity_difference": Comparison("all", difference, _gap_floor),
    "equal_opportunity_difference": Comparison("deserving", difference, _gap_floor),
}


@dataclass(frozen=True)
class Measure:
    """A row of `audits`, without what all of one audit's rows share."""

    subject: str
    attribute: str
    group_name: str
    reference_group: str
    metric: str
    n: int
    value: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p_value: float | None = None
    status: Status | None = None


def measure(
    subject: str, attribute: str, groups: GroupCounts, reference: str, limits: Audit | None
) -> Iterator[Measure]:
    """Each group's rate, and each comparison with the reference. With no limits, no status."""
    for name, counts in groups.items():
        about = subject, attribute, name, reference
        value, low, high = rate(counts["all"]) or (None, None, None)
        yield Measure(*about, "favourable_rate", counts["all"].rows, value, low, high)
        for metric, comparison in COMPARISONS.items():
            if name == reference or comparison.basis not in counts:
                continue
            own = counts[comparison.basis]
            other = groups.get(reference, {}).get(comparison.basis, Count())
            estimate = comparison.estimate(own, other)
            status = None
            if limits and (floor := comparison.floor(limits)) is not None:
                has_enough = min(own.rows, other.rows) >= limits.min_rows
                status = _status(estimate if has_enough else None, floor)
            value, low, high = estimate or (None, None, None)
            yield Measure(*about, metric, own.rows, value, low, high, p_value(own, other), status)


def _status(estimate: Estimate | None, floor: float) -> Status:
    if not estimate:
        return "insufficient_data"
    if estimate.low >= floor:
        return "pass"
    return "fail" if estimate.high < floor else "inconclusive"
