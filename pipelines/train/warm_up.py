"""Keeps out of training the history features whose windows reach back before the first record.

Such a value counts only a part of its window, so it is unlike any that the model will be given.
"""

import math
from typing import NamedTuple

import numpy as np

from ...udfs.labels import MICROS
from ...udfs.months import MICROS_PER_MONTH
from ..engine.scan import Scan
from ..errors import InputError, listed
from ..records.batches import finished_batches
from ..records.history_spans import reach_of
from ..records.sampling import draw_rows, draw_sql, identity_columns
from ..records.times import moment
from ..records.workspace import live_records
from ..runs.run import Run
from ..task import Task
from ..task.history import HistoryColumn

TIMED_ROWS = 20_000  # from which the first time and the shares are estimated
STRAY_SHARE = 0.002  # of the records, whose times may lie long before the rest
LEAST_KEPT_SHARE = 0.25  # of the rows to learn from, below which a feature is left out instead


class Warm(NamedTuple):
    rows: Scan
    left_out: list[str]  # the features whose windows are full in too few of the rows


def after_warm_up(run: Run, rows: Scan, usable: str, notes: list[str]) -> Warm:
    """Drop the earliest rows, until all windows are full. `usable` is SQL for those that count."""
    task = run.task
    reaches = {
        name: _time_to_fill(task, column)
        for name, column in task.history_columns.items()
        if name in task.feature_names
    }
    if not reaches or not len(times := _sampled_times(run, rows.where(usable))):
        return Warm(rows, [])
    if horizon := task.label.horizon * MICROS_PER_MONTH:  # the rows in the gap are not learned from
        before_gap = times[times < np.quantile(times, 1 - task.train.test) - horizon]
        times = before_gap if len(before_gap) else times
    everything = live_records(run, finished_batches(run.store).values())
    start = int(np.quantile(_sampled_times(run, everything), STRAY_SHARE, method="lower"))
    longest = np.quantile(times, 1 - LEAST_KEPT_SHARE, method="lower") - start
    left_out = [name for name, reach in reaches.items() if reach > longest]
    if left_out:
        why = "reach further back than most of the records do"
        if len(left_out) == len(task.feature_names):
            raise InputError(f"All features' windows {why}. Ingest more history, or shorten them.")
        notes.append(f"Left out, since their windows {why}: {listed(left_out)}.")
    warm_up = max((reach for reach in reaches.values() if reach <= longest), default=0)
    if not (dropped := (times < start + warm_up).mean()) or not warm_up:
        return Warm(rows, left_out)
    is_monthly = any(column.months for column in task.history_columns.values())
    span = (
        f"{math.ceil(warm_up / MICROS_PER_MONTH)} months"
        if is_monthly
        else f"{warm_up / MICROS / 86_400:.3g} days"
    )
    notes.append(
        f"The first {span}, with {dropped:.0%} of the rows, only fill the history's windows."
    )
    rows = rows.with_columns({"_moment": moment(task, rows)})
    return Warm(rows.where(f"_moment IS NULL OR _moment >= {start + warm_up}"), left_out)


def _time_to_fill(task: Task, column: HistoryColumn) -> int:
    """A window of months has the record's own. Half a month less allows for their lengths."""
    if not column.months:
        return reach_of(task, column)
    earlier = column.months if column.measure == "lag" else column.months - 1
    return max(round((earlier - 0.5) * MICROS_PER_MONTH), 0)


def _sampled_times(run: Run, rows: Scan) -> np.ndarray:
    timed = rows.with_columns({"_moment": moment(run.task, rows)}).where("_moment IS NOT NULL")
    draw = draw_sql("warm up", run.task, identity_columns(run.task, has_several_batches=False))
    share = TIMED_ROWS / max(rows.most_rows, 1)
    return draw_rows(timed, draw, share, more={"_moment": "_moment"})["_moment"].to_numpy()
