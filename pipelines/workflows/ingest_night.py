"""All that a night takes in: its records, late rows of earlier dates, and the labels by then."""

import json
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

from ..errors import InputError, NoRows
from ..history.rewriting import rewrite_history
from ..ingest import input_columns
from ..ingest.delta_source import snapshot
from ..ingest.files import open_files
from ..ingest.job import IngestSummary, ingest_files
from ..ingest.late_labels import LabelSummary, ingest_labels
from ..ingest.options import IngestOptions
from ..ingest.sources import Given, has_source, label_source, listed_inputs, record_source
from ..records.batches import Batch, stored_batches, today, unfinished
from ..records.history_spans import stale_dates, stale_notes
from ..runs.run import Run, running
from ..task import Task
from ..warehouse.paths import Warehouse
from .redo import redo_stale_nights


@dataclass(frozen=True)
class NightIngest(IngestSummary):
    """The summary of the night's own date, and what else came in."""

    earlier: list[IngestSummary] = field(default_factory=list)  # the dates that had changed
    labels: LabelSummary | None = None
    rescored: list[date] = field(default_factory=list)
    breaches: list[str] = field(default_factory=list)


def ingest_night(
    task: Task,
    paths: Given = None,
    warehouse: Warehouse | Run = None,
    options: IngestOptions | None = None,
) -> NightIngest:
    """Ingest the paths or, with none, follow the task's source. Then read its label table."""
    options, given = options or IngestOptions(), listed_inputs(paths)
    if not isinstance(warehouse, Run):
        if given and not has_source(task.label):
            return NightIngest(**vars(ingest_files(task, given, warehouse, options)))
        with running("ingest_night", task, warehouse) as run:
            return ingest_night(task, given, run, options)
    run, day, notes = warehouse, options.date or today(), []
    options, run.batch_date = options if options.by_time else replace(options, date=day), day
    if has_source(task.label):
        label_source(task, day)  # refuses a missing table before anything is written
    earlier = [] if given else _look_back(run, day, notes)
    tonight = ingest_files(task, given, run, options)
    run.batch_date = max(tonight.batch_dates)
    labels = None
    if has_source(task.label):
        labels = ingest_labels(task, None, run, IngestOptions(day))
    rescored = [] if given else _bring_up_to_date(run, day, notes)
    tonight.notes.extend(notes + stale_notes(run.store, task))
    return NightIngest(
        **vars(tonight), earlier=earlier, labels=labels, rescored=rescored, breaches=run.breaches
    )


def _look_back(run: Run, day: date, notes: list[str]) -> list[IngestSummary]:
    """Ingest the earlier dates that have changed, oldest first, as history needs them."""
    task, batches, half_written = run.task, stored_batches(run.store), unfinished(run.store)
    if not task.source.late_days:
        return []
    start = min([*batches, *half_written], default=day)
    recent = {day - timedelta(days) for days in range(1, task.source.late_days + 1)}
    in_doubt = [
        other
        for other in sorted(recent | half_written)
        if start <= other < day and _may_have_changed(task, other, batches.get(other))
    ]
    if in_doubt:  # a night that will be refused must not change them
        columns = input_columns.record_columns(task, day=day)
        open_files(run, [record_source(task, day)], task.source, columns, [])
    summaries = []
    for other in in_doubt:
        try:
            summaries.append(ingest_files(task, None, run, IngestOptions(other)))
        except NoRows:
            if other in batches:
                notes.append(f"The source no longer has rows for {other}, whose records stay.")
        except InputError as refusal:
            raise InputError(f"Looking back at {other}: {refusal}") from None
    return [summary for summary in summaries if summary.ingest_id]


def _may_have_changed(task: Task, day: date, batch: Batch | None) -> bool:
    """A Delta table's log can tell that a date has not. One that came from files is left alone."""
    if batch and not batch.follows_source:
        return False
    table = record_source(task, day)
    stored = json.loads(batch.files[0]["data_files"] or "{}") if batch else {}
    return table.kind != "delta" or snapshot(table).data_files != stored


def _bring_up_to_date(run: Run, day: date, notes: list[str]) -> list[date]:
    """Redo what rests on the dates that changed."""
    task, first = run.task, day - timedelta(run.task.source.late_days)
    if stale := [other for other in stale_dates(run.store, task) if other >= first]:
        with running("rebuild", task, run) as rebuild:
            rewrite_history(rebuild, stale)
    batches = stored_batches(run.store).values()
    followed = [
        batch for batch in batches if batch.follows_source or batch.files[0]["rebuilt_from"]
    ]
    return redo_stale_nights(run, followed, notes)
