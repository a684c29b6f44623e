"""A whole night, under one hold of the task's lock."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date

from ..audit.job import AuditSummary, audit_batch
from ..ingest.options import IngestOptions
from ..ingest.sources import Given
from ..monitor.job import MonitorSummary, monitor_batch
from ..queue.job import QueueSummary, review_queue
from ..report.job import ReportSummary, write_report
from ..runs.journal import latest_runs
from ..runs.run import running
from ..score.job import ScoreSummary, score_batch
from ..task import Task
from ..train.schedule import train_when
from ..train.summary import TrainSummary
from ..warehouse.paths import Warehouse
from ..warehouse.store import task_store
from .backfill import each_night
from .ingest_night import NightIngest, ingest_night


@dataclass(frozen=True)
class NightSummary:
    ingest: NightIngest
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
    paths: Given = None,
    warehouse: Warehouse = None,
    options: IngestOptions | None = None,
) -> NightSummary:
    """Ingest, train if there is no model yet, score, audit, queue, monitor, retrain, and report."""
    with (
        _reporting_failure(task, warehouse) as ingested_on,
        running("nightly", task, warehouse) as night,
    ):
        ingested = ingest_night(task, paths, night, options)
        night.batch_date = day = max(ingested.batch_dates)
        ingested_on.append(day)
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


@contextmanager
def _reporting_failure(task: Task, warehouse: Warehouse) -> Iterator[list[date]]:
    """A night that fails once its records are in still gets a page, which says so."""
    ingested_on: list[date] = []
    try:
        yield ingested_on
    except Exception:
        with suppress(Exception):  # the first failure is the one to report
            runs = latest_runs(task_store(task, warehouse), ingested_on[0]) if ingested_on else {}
            if task.report and runs and runs["nightly"]["status"] == "failed":
                write_report(task, warehouse, ingested_on[0])
        raise


def run_nights(
    task: Task,
    paths: Given,
    first: date,
    last: date | None = None,
    warehouse: Warehouse = None,
    options: IngestOptions | None = None,
) -> Iterator[tuple[date, NightSummary | None]]:
    """Yield each date's night, or None if it has no input. `{date}` in a path stands for it."""
    return each_night(run_night, task, paths, first, last, warehouse, options)
