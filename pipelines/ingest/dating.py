"""Gives rows their `batch_date`: one for all, or each row's day or month."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

import pyarrow as pa

from ...udfs.aggregation import Aggregate
from ...udfs.expressions.times import period_start
from ...udfs.expressions.tree import Call, Case, Literal
from ..engine.scan import Scan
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


def on_date(rows: Scan, day: date) -> Scan:
    return rows.with_columns({"batch_date": Literal(day, pa.date32())})


def in_periods(rows: Scan, time: str, period: Period) -> Scan:
    """Date each row by the day or the month of its time."""
    start = Call(partial(period_start, period), (rows[time],), pa.date32())
    return rows.with_columns({"batch_date": start})


def find_periods(staged: Staged, time: str, period: Period) -> Periods:
    """List the batches of records that were dated by `in_periods`, and date their rejects."""
    groups = staged.records.aggregate(["batch_date", "source_file"], rows=Aggregate("count", time))
    if len(groups["batch_date"].unique()) > MOST_BATCHES:
        raise InputError(f'"{time}" spans over {MOST_BATCHES:,} batches, which is the limit.')
    by_name, files, records = {file.name: file for file in staged.files}, {}, Counter[date]()
    for group in groups.sort_by("batch_date").to_pylist():
        files.setdefault(group["batch_date"], []).append(by_name[group["source_file"]])
        records[group["batch_date"]] += group["rows"]
    # A reject whose time is unreadable, or in no batch, is kept with the first.
    rejects = in_periods(staged.rejects, "dated_by", period)
    first = Literal(min(files), pa.date32())
    day = Case((rejects.is_in("batch_date", files),), (rejects["batch_date"],), first)
    return Periods(
        replace(staged, rejects=rejects.with_columns({"batch_date": day})), files, records
    )


def only(staged: Staged, dates: Sequence[date]) -> Staged:
    records, rejects = (
        rows.where_in("batch_date", dates) for rows in (staged.records, staged.rejects)
    )
    return replace(staged, records=records, rejects=rejects)
