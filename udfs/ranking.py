"""Finds the entities that are expected to lose most, within one bucket of a shuffle."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from .aggregation import Aggregate, Aggregation, decoded
from .arrow import pc

ENTRY = "_entry"
RISKS = "expected_loss", "probability", "anomaly_score"
TOTALS = Aggregation(
    [ENTRY],
    {
        "expected_loss": Aggregate("sum", "_loss"),
        "probability": Aggregate("max", "probability"),
        "anomaly_score": Aggregate("max", "anomaly_score"),
        "records": Aggregate("count", ENTRY),
        "flagged": Aggregate("sum", "flag"),
    },
)


class Ranking(NamedTuple):
    entries: int
    records: int  # to show of each
    key: Sequence[str]
    recently_queued: Sequence[str]


class Top(NamedTuple):
    entries: pa.Table
    records: pa.Table  # the riskiest of each entry, in order


def top_entries(ranking: Ranking, rows: pa.Table, *confirmed: pa.Table) -> Top:
    """Entities that were lately queued, or `confirmed` as adverse, are left out."""
    reviewed = [pa.array(ranking.recently_queued, pa.string())]
    reviewed += [chunk for table in confirmed for chunk in table[ENTRY].chunks]
    rows = rows.filter(pc.invert(pc.is_in(rows[ENTRY], pa.concat_arrays(reviewed))))
    # In decimals, so that no order of adding changes a rank. A refund lowers no risk.
    loss = pc.max_element_wise(rows["expected_loss"], 0.0, skip_nulls=False)
    exact = rows.append_column("_loss", loss.cast(pa.decimal128(38, 8), safe=False))
    totals = decoded(TOTALS.of_rows(exact))
    totals = totals.set_column(1, "expected_loss", totals["expected_loss"].cast(pa.float64()))
    entries = by_risk(totals, [ENTRY])[: ranking.entries]
    records = by_risk(rows.filter(pc.is_in(rows[ENTRY], entries[ENTRY])), ranking.key)
    entry = records[ENTRY].to_numpy()
    is_shown = pd.Series(entry).groupby(entry).cumcount().to_numpy() < ranking.records
    return Top(entries, records.filter(pa.array(is_shown)))


def by_risk(rows: pa.Table, then_by: Sequence[str]) -> pa.Table:
    order = [(name, "descending") for name in RISKS] + [(name, "ascending") for name in then_by]
    return rows.sort_by(order)
