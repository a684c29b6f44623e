"""The moments at which labels became known, and the times that each batch spans."""

from collections.abc import Iterable
from datetime import date

import pyarrow as pa

from ...udfs.aggregation import Aggregate
from ...udfs.expressions.tree import Call, Expression
from ..engine.scan import Scan
from ..records.batches import Batch
from ..records.history_spans import NEVER, Times, label_clock
from ..task import Task


def label_known_at(task: Task, batches: Iterable[Batch], labels: Scan) -> Expression:
    columns = labels["known_on"], labels["batch_date"]
    return Call(label_clock(task, batches).known_at, columns, pa.int64())


def times_by_date(rows: Scan, first: Expression, last: Expression) -> dict[date, Times]:
    """Return the least of one moment and the greatest of another, in each batch."""
    groups = rows.with_columns({"_first": first, "_last": last}).aggregate(
        ["batch_date"], first=Aggregate("min", "_first"), last=Aggregate("max", "_last")
    )
    return {
        group["batch_date"]: NEVER if group["last"] is None else (group["first"], group["last"])
        for group in groups.to_pylist()
    }
