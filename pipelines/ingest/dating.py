"""Gives staged rows their `batch_date`: one for all, or each row's own day or month."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from pyspark.sql import Column
from pyspark.sql import functions as F

from ..errors import InputError
from ..task import Task
from .opening import File
from .options import Period
from .staged import Staged

MOST_BATCHES = 20_000


@dataclass(frozen=True)
class Periods:
    staged: Staged
    files: dict[date, list[File]]  # that each date has records from
    records: dict[date, int]


def dating_column(task: Task) -> str:
    if task.calendar_time and not task.columns[task.calendar_time].expression:
        return task.calendar_time
    raise InputError("--by-time needs the task's `time` to be a date or a timestamp in the file.")


def of_one_date(staged: Staged, day: date) -> Staged:
    return _dated(staged, F.lit(day), F.lit(day))


def by_period(staged: Staged, time: str, period: Period) -> Periods:
    """Date each row by the day or the month of its own time."""

    def start(name: str) -> Column:
        return F.date_trunc(period, name).cast("date")

    pairs = staged.records.groupBy(start(time)).agg(F.collect_set("source_file"), F.count("*"))
    found = sorted(pairs.limit(MOST_BATCHES + 1).collect())
    if len(found) > MOST_BATCHES:
        raise InputError(f'"{time}" spans over {MOST_BATCHES:,} batches, which is the limit.')
    brought = {
        day: [file for file in staged.files if file.name in names] for day, names, _ in found
    }
    # A reject whose time is unreadable, or in no batch, is kept with the first.
    own = F.when(start("dated_by").isin(list(brought)), start("dated_by"))
    staged = replace(staged, is_as_written=False)
    staged = _dated(staged, start(time), F.coalesce(own, F.lit(min(brought))))
    return Periods(staged, brought, {day: count for day, _, count in found})


def only(staged: Staged, dates: Sequence[date]) -> Staged:
    chosen = F.col("batch_date").isin(list(dates))
    return replace(
        staged, records=staged.records.where(chosen), rejects=staged.rejects.where(chosen)
    )


def _dated(staged: Staged, of_record: Column, of_reject: Column) -> Staged:
    return replace(
        staged,
        records=staged.records.withColumn("batch_date", of_record),
        rejects=staged.rejects.withColumn("batch_date", of_reject).drop("dated_by"),
    )
