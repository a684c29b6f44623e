"""What other cut-offs would have done, and how often each rule and reason fires."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..audit.groups import reference_groups
from ..audit.sums import is_unknown
from ..stats.intervals import Count, Estimate, rate, ratio
from ..task import Task
from .decisions import CODES, Decisions
from .discrimination import by_group
from .figures import Figure, Segment

APPROVAL_RATES = 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999
KEYS = "risk", "rule_flag", "flag"
PRESENT = "present"


def strategy(task: Task, decisions: Decisions) -> Iterator[Figure]:
    """The rules apply at every cut-off."""
    counts = decisions.counts(*KEYS)
    groups = {
        name: by_group(decisions, name, task.group_column(name), *KEYS) for name in task.protected
    }
    references = {
        name: reference_groups(of_groups, _only(task, name), [], "rows")[name]
        for name, of_groups in groups.items()
    }
    for cutoff in None, *_cutoffs(counts):
        name = PRESENT if cutoff is None else f"cutoff={cutoff:g}"
        segment = Segment("strategy", name, counts["rows"].sum())
        approved = _approved(counts, cutoff)
        rows = approved["rows"].sum()
        yield segment.figure("approval_rate", rate(Count(rows, segment.rows)))
        yield segment.figure("bad_rate", rate(Count(approved["adverse"].sum(), rows)))
        if task.exposure[0]:
            yield segment.figure("loss", approved["loss"].sum())
        for attribute, of_groups in groups.items():
            impact = _lowest_impact(of_groups, cutoff, references[attribute], task.audit.min_rows)
            yield segment.figure(f"disparate_impact:{attribute}", impact)


def _only(task: Task, attribute: str) -> Task:
    audit = task.audit.model_copy(update={"intersections": ()})
    return task.model_copy(
        update={"protected": {attribute: task.protected[attribute]}, "audit": audit}
    )


def _cutoffs(counts: Any) -> list[float]:
    """Choose round ones, near those that would give `APPROVAL_RATES` with no rules."""
    risks = np.quantile(
        counts["risk"], APPROVAL_RATES, weights=counts["rows"], method="inverted_cdf"
    )
    return sorted({float(f"{risk:.2g}") for risk in risks if risk > 0})


def _approved(counts: Any, cutoff: float | None) -> Any:
    if cutoff is None:
        return counts[counts["flag"] == 0]
    by_model = counts["rule_flag"].isna() & (counts["risk"] < cutoff)
    return counts[by_model | (counts["rule_flag"] == 0)]


def _lowest_impact(
    counts: Any, cutoff: float | None, reference: str, fewest: int
) -> Estimate | None:
    """Compare the approval rate of the group that fares worst with the reference group's."""
    sizes = counts.groupby("group_name")["rows"].sum()
    approved = _approved(counts, cutoff).groupby("group_name")["rows"].sum()
    rates = {name: Count(approved.get(name, 0), n) for name, n in sizes.items() if n >= fewest}
    others = [count for name, count in rates.items() if name != reference and not is_unknown(name)]
    if not others or reference not in rates:
        return None
    return ratio(min(others, key=lambda count: count.events / count.rows), rates[reference])


def rule_counts(decisions: Decisions) -> Iterator[Figure]:
    counts = decisions.counts("rule")
    for rule in decisions.model.rules:
        totals = counts[counts["rule"] == rule.name].sum(numeric_only=True)
        segment = Segment("rules", f"rule={rule.name}", totals["rows"])
        yield segment.figure("share", rate(Count(segment.rows, counts["rows"].sum())))
        yield segment.figure("adverse_rate", rate(Count(totals["adverse"], segment.rows)))


def reason_counts(decisions: Decisions) -> Iterator[Figure]:
    counts = decisions.counts("flag", by=CODES)
    flagged = counts[counts["flag"] == 1]
    given = flagged.melt(["rows"], CODES, "position", "code").dropna(subset="code")
    first = given[given["position"] == CODES[0]].groupby("code")["rows"].sum()
    for code, rows in given.groupby("code")["rows"].sum().sort_values(ascending=False).items():
        segment = Segment("reasons", f"code={code}", rows)
        yield segment.figure("share", rows / flagged["rows"].sum())
        yield segment.figure("share_first", first.get(code, 0) / flagged["rows"].sum())
