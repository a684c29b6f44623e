"""Says in plain sentences what a head of risk should know about a night."""

from collections.abc import Iterator, Sequence
from datetime import date

from ..audit.findings import GAPS, Finding
from ..audit.sums import AGAINST_BEST, is_unknown
from ..errors import listed
from ..monitor.readings import Reading
from ..warehouse.store import Row
from .page import words

MOST_OF_A_KIND = 5


def audit_sentences(failed: Sequence[Finding]) -> Iterator[str]:
    """Yield one sentence for each group, from its plainest finding. Known groups come first."""

    def plainness(finding: Finding) -> tuple[int, bool]:
        metric = finding.metric.removesuffix(AGAINST_BEST)
        return list(GAPS).index(metric), metric != finding.metric

    by_group: dict[tuple, Finding] = {}
    for finding in sorted(failed, key=plainness):
        group = finding.subject, finding.attribute, finding.group_name, "price" in finding.metric
        by_group.setdefault(group, finding)
    ordered = sorted(by_group.values(), key=lambda f: (is_unknown(f.group_name), f.q_value))
    yield from (f"{finding.sentence} That needs review." for finding in ordered[:MOST_OF_A_KIND])
    if len(ordered) > MOST_OF_A_KIND:
        yield f"{len(ordered) - MOST_OF_A_KIND:,} more groups need review."


def with_status(readings: list[Row], day: date, status: str) -> list[tuple[date, Reading]]:
    """List the night's readings, and the latest known quality, the worst first."""
    latest_quality = [row for row in readings if row["metric"] == "roc_auc"][-1:]
    tonight = [row for row in readings if row["batch_date"] == day and row["kind"] != "quality"]
    rows = (row for row in latest_quality + tonight if row["status"] == status)
    pairs = [(row["batch_date"], Reading.stored(row)) for row in rows]
    return sorted(pairs, key=lambda pair: -pair[1].severity)


def alarm_sentences(readings: list[Row], day: date) -> Iterator[str]:
    alarms = with_status(readings, day, "fail")
    # Those that are of no feature come first and are few, and must not crowd out the worst feature.
    shown = MOST_OF_A_KIND + sum(reading.kind != "feature" for _, reading in alarms)
    for of_day, reading in alarms[:shown]:
        yield reading.sentence if of_day == day else f"On the batch of {of_day}, {reading.sentence}"
    if rest := alarms[shown:]:
        yield f"{len(rest):,} more monitors raised an alarm, on {subjects(rest)}."


def subjects(readings: Sequence[tuple[date, Reading]]) -> str:
    names = (r.subject if r.kind == "feature" else f"the {r.subject}" for _, r in readings)
    return listed(dict.fromkeys(map(words, names)))
