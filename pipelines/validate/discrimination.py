"""How well the scores rank: in all, by period and by segment."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..audit.groups import in_one_spelling
from ..audit.sums import UNKNOWN
from ..stats.backtests import roc_auc
from ..stats.intervals import Count, Estimate, rate
from ..stats.outcomes import Outcomes
from .decisions import Decisions, segment_column
from .figures import ALL, Figure, Segment
from .holdout import PERIOD

FEWEST_OF_A_LABEL, MOST_SEGMENTS = 10, 50


def discrimination(
    decisions: Decisions, segments: Mapping[str, str], least_auc: float | None
) -> Iterator[Figure]:
    """`segments` gives the column for each name. A period fails below `least_auc`."""
    counts = decisions.counts("score", by=["label", PERIOD])
    yield from _ranking(ALL, counts, least_auc)
    for period, of_period in counts.groupby(PERIOD):
        yield from _ranking(f"period={period}", of_period, least_auc)
    for name, column in segments.items():
        counts = by_group(decisions, name, column, "score", by=("label",))
        largest = counts.groupby("group_name")["rows"].sum().nlargest(MOST_SEGMENTS).index
        for group, of_group in counts[counts["group_name"].isin(largest)].groupby("group_name"):
            # Within a segment some of the score's work is done already, so no limit applies.
            yield from _ranking(f"{name}={group}", of_group, None)


def by_group(
    decisions: Decisions, attribute: str, column: str, *keys: str, by: tuple[str, ...] = ()
) -> Any:
    """Count by a column's values too, which come as `group_name`, as in an audit."""
    counts = decisions.counts(*keys, by=[*by, segment_column(column)])
    groups = counts.pop(segment_column(column)).fillna(UNKNOWN)
    counts = counts.assign(attribute=attribute, group_name=groups)
    return in_one_spelling(counts, "rows", [*keys, *by])


def _ranking(name: str, counts: Any, least_auc: float | None) -> Iterator[Figure]:
    score, label, rows = (counts[column].to_numpy() for column in ("score", "label", "rows"))
    segment, sizes = Segment("discrimination", name, rows.sum()), np.bincount(label, rows, 2)
    yield segment.figure("adverse_rate", rate(Count(sizes[1], sizes.sum())))
    if not sizes.all():
        yield segment.figure("roc_auc", None, "insufficient_data")
        return
    auc, status = roc_auc(score, label, rows), None
    if sizes.min() < FEWEST_OF_A_LABEL:
        status = "insufficient_data"
    elif least_auc is not None:
        status = "fail" if auc.high < least_auc else "warn" if auc.value < least_auc else "pass"
    yield segment.figure("roc_auc", auc, status)
    yield segment.figure("gini", Estimate(*(2 * part - 1 for part in auc)))
    yield segment.figure("ks", Outcomes(label, score, label).ranking(rows)["ks"])
