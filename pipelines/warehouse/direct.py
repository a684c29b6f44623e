"""A large table's files, for executors to read by themselves where that is certainly right."""

import math
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import unquote

from pyspark import RDD, SparkContext

from ...udfs.stretches import Stretch
from .store import Row, Store
from .tables import Table

ROWS_PER_TASK = 600_000


def stretches(store: Store, table: Table, is_wanted: Callable[[Row], bool]) -> list[Stretch] | None:
    """None if the files alone do not give the rows, as with deletion vectors or column mapping."""
    delta = store.open(table)
    if not delta or delta.protocol().min_reader_version > 1:
        return None
    found = []
    for file in filter(is_wanted, store.files(table).to_pylist()):
        if ":" in file["path"]:  # of another table, as after a shallow clone
            return None
        location = store.path(table) / unquote(file["path"])
        partition = {name: file[name] for name in table.partitioned_by}
        count = math.ceil(file["rows"] / ROWS_PER_TASK)
        found += [Stretch(location, number, count, partition) for number in range(count)]
    return found


def task_count(context: SparkContext, items: int, rows: int) -> int:
    """Small files share a task, whose start costs more than their rows do."""
    wanted = max(context.defaultParallelism, math.ceil(2 * rows / ROWS_PER_TASK))
    return max(1, min(items, wanted))


def spread(context: SparkContext, items: Sequence[Any], rows: int) -> RDD:
    return context.parallelize(items, task_count(context, len(items), rows))
