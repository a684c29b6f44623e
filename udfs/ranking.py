"""Finds the entities that are expected to lose most, within one bucket of a shuffle."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from .aggregation import Aggregate, Aggregation, decoded
from .arrow import pc

ENTRY, BY_RULE = "_entry", "_by_rule"  # the second is true where a rule flagged the record
RISKS = "expected_loss", "probability", "anomaly_score"
TOTALS = Aggregation(
    [ENTRY],
    {
        "expected_loss": Aggregate("sum", "_loss"),
        "probability": Aggregate("max", "probability"),
        "anomaly_score": Aggregate("max", "anomaly_score"),
        "records": Aggregate("count", ENTRY),
        "flagged": Aggregate("sum", "flag"),
        BY_RULE: Aggregate("max", BY_RULE),
    },
)


class Ranking(NamedTuple):
    entries: int
    records: int  # to show of each
    key: Sequence[str]
    in_hand: Sequence[str]  # the entities with an open or a confirmed case


class Top(NamedTuple):
    entries: pa.Table
    records: pa.Table  # the riskiest of each entry, in order


def top_entries(ranking: Ranking, rows: pa.Table) -> Top:
    """Return the bucket's candidates, among which `chosen_entries` picks again for all buckets."""
    # In decimals, so that no order of adding changes a rank. A refund lowers no risk.
    loss = pc.max_element_wise(rows["expected_loss"], 0.0, skip_nulls=False)
    exact = rows.append_column("_loss", loss.cast(pa.decimal128(38, 8), safe=False))
    totals = decoded(TOTALS.of_rows(exact))
    totals = totals.set_column(1, "expected_loss", totals["expected_loss"].cast(pa.float64()))
    is_update = pc.is_in(totals[ENTRY], pa.array(ranking.in_hand, pa.string()))
    entries = chosen_entries(totals.append_column("is_update", is_update), ranking.entries)
    records = by_risk(rows.filter(pc.is_in(rows[ENTRY], entries[ENTRY])), ranking.key)
    entry = records[ENTRY].to_numpy()
    is_shown = pd.Series(entry).groupby(entry).cumcount().to_numpy() < ranking.records
    return Top(entries, records.filter(pa.array(is_shown)))


def chosen_entries(totals: pa.Table, size: int) -> pa.Table:
    """Return the riskiest entities with no case in hand, and among them the updates on others.

    An update has a flag, or would have been among the riskiest if there were no cases.
    """
    totals = by_risk(totals, [ENTRY])
    is_update, has_flag = totals["is_update"].to_numpy(), totals["flagged"].to_numpy() > 0
    is_news = has_flag | (np.arange(len(totals)) < size)
    return totals.filter(np.where(is_update, is_news, np.cumsum(~is_update) <= size))


def by_risk(rows: pa.Table, then_by: Sequence[str]) -> pa.Table:
    order = [(name, "descending") for name in (BY_RULE, *RISKS)] + [
        (name, "ascending") for name in then_by
    ]
    return rows.sort_by(order)
