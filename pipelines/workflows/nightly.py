"""A whole night, under one hold of the task's lock."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path

from ..audit.job import AuditSummary, audit_batch
from ..errors import InputError, NoSuchInput
from ..ingest.inputs import DATE, dated, find_inputs
from ..ingest.job import IngestSummary, ingest_files
from ..ingest.options import IngestOptions
from ..monitor.job import MonitorSummary, monitor_batch
from ..queue.job import QueueSummary, review_queue
from ..records.batches import today
from ..report.job import ReportSummary, write_report
from ..runs.run import running
from ..score.job import ScoreSummary, score_batch
from ..task import Task
from ..train.schedule import train_when
from ..train.summary import TrainSummary
from ..warehouse.paths import Warehouse

MOST_NIGHTS = 20_000


@dataclass(frozen=True)
class NightSummary:
    ingest: IngestSummary
    train: TrainSummary | None  # None if there was a model already
    score: ScoreSummary
    audit: AuditSummary
    queue: QueueSummary | None  # None unless the task has one
    monitor: MonitorSummary
    retrain: TrainSummary | None  # None unless one was due
    report: ReportSummary | None  # None if the task turns it off
    breaches: list[str]
    engine: str


def run_night(
    task: Task,
    paths: Iterable[str | Path],
    warehouse: Warehouse = None,
    options: IngestOptions | None = None,
) -> NightSummary:
    """Ingest, train if there is no model yet, score, audit, queue, monitor, retrain, and report."""
    with running("nightly", task, warehouse) as night:
        ingested = ingest_files(task, paths, night, options)
        night.batch_date = day = max(ingested.batch_dates)
        night.rows_read, night.rows_rejected = ingested.rows_read, ingested.rejects
        trained = train_when("no-model", task, night, day)
        scored = score_batch(task, night, day)
        night.rows_written = scored.written
        audited = audit_batch(task, night, day)
        queued = review_queue(task, night, day) if task.has_nightly_queue else None
        monitored = monitor_batch(task, night, day)
        retrained = train_when("due", task, night, day)
        report = write_report(task, night, day) if task.report else None
        return NightSummary(
            ingested,
            trained,
            scored,
            audited,
            queued,
            monitored,
            retrained,
            report,
            night.breaches,
            night.engine.name,
        )


def run_nights(
    task: Task,
    paths: Sequence[str | Path],
    first: date,
    last: date | None = None,
    warehouse: Warehouse = None,
    options: IngestOptions | None = None,
) -> Iterator[tuple[date, NightSummary | None]]:
    """Yield each date's night, or None if it has no input. `{date}` in a path stands for it."""
    last = last or today()
    if not all(DATE.search(str(path)) for path in paths):
        raise InputError("For a range of nights, put {date} or such as {date:%Y%m%d} in each path.")
    if not 0 <= (last - first).days < MOST_NIGHTS:
        raise InputError(
            f"--from must be no later than --to, and within {MOST_NIGHTS:,} days of it."
        )
    nights: dict[tuple[str, ...], date] = {}
    for day in (first + timedelta(days) for days in range((last - first).days + 1)):
        nights.setdefault(tuple(dated(path, day) for path in paths), day)  # a month's file, once
    present = {inputs for inputs in nights if any(map(_exists, inputs))}
    if not present:
        find_inputs(next(iter(nights)), [])
    for inputs, day in nights.items():
        chosen = replace(options or IngestOptions(), date=day)
        yield day, run_night(task, inputs, warehouse, chosen) if inputs in present else None


def _exists(path: str) -> bool:
    try:
        return bool(find_inputs([path], []))
    except NoSuchInput:
        return False
