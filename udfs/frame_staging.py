"""What a Spark task runs on one partition of a DataFrame that is given as input."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
from pyspark import TaskContext

from .cleaning.rows import CleaningPlan
from .errors import DataError
from .reading.tables import ROWS_PER_PARTITION, FramePartition
from .staging import InputSplit, Share, StagedShare, Staging, stage
from .tasks import as_result


def on_partition(
    function: Callable[[Any, InputSplit], Any],
    shared: Any,
    plan: CleaningPlan,
    batches: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    """Give a function one partition of a DataFrame as its input. Yield its number and result."""
    context = TaskContext.get()
    assert context
    rows = FramePartition(batches, first_row=context.partitionId() * ROWS_PER_PARTITION + 1)
    try:
        result = function(shared, InputSplit(plan, rows, is_hashed_by_rows=True))
    except DataError as fault:
        result = fault
    yield as_result((context.partitionId(), result))


def stage_partition(staging: Staging, input: InputSplit) -> StagedShare:
    return stage(staging, Share([input]))
