"""Records' times and the moments at which labels became known, as microseconds on one axis."""

from datetime import date

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from ..records.history_spans import MICROS, NEVER, Times
from ..task import Task
from ..task.history import SECONDS_PER_UNIT


def moment(task: Task) -> Column:
    time = F.col(task.time or "")
    if task.calendar_time:
        return F.unix_micros(time.cast("timestamp"))
    return F.round(time.cast("double") * (MICROS * SECONDS_PER_UNIT[task.time_unit])).cast("bigint")


def known_at(task: Task, known_on: Column, record_time: Column) -> Column:
    """The end of its day, since the hour is unknown. A mere number has only its batch's date."""
    if task.calendar_time:
        return F.unix_micros(F.date_add(known_on, 1).cast("timestamp"))
    return record_time + (F.datediff(known_on, "batch_date") + 1).cast("bigint") * 86_400 * MICROS


def times_by_date(rows: DataFrame, first: Column, last: Column) -> dict[date, Times]:
    found = rows.groupBy("batch_date").agg(F.min(first), F.max(last)).collect()
    return {day: NEVER if last is None else (first, last) for day, first, last in found}
