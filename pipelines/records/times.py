"""A record's time as microseconds on one axis, and as a month."""

from functools import partial

import pyarrow as pa

from ...udfs.expressions.tree import Call, Expression
from ...udfs.labels import MICROS, in_microseconds
from ...udfs.months import months
from ..engine.scan import Scan
from ..task import Task
from ..task.history import SECONDS_PER_UNIT


def moment(task: Task, records: Scan) -> Expression:
    convert = partial(in_microseconds, MICROS * SECONDS_PER_UNIT[task.time_unit])
    return Call(convert, (records[task.time or ""],), pa.int64())


def month(task: Task, records: Scan) -> Expression:
    return Call(partial(months, bool(task.calendar_time)), (moment(task, records),), pa.int64())


def month_sql(task: Task) -> str:
    """Write the same as SQL."""
    time = f"`{task.time}`"
    return (
        f"(12 * (year({time}) - 1970) + month({time}) - 1)"
        if task.calendar_time
        else f"floor({time})"
    )
