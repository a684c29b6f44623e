"""A whole night, in one turn at the task and one Spark session."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from .audit.job import AuditSummary, audit_batch
from .ingest.claims import IngestOptions
from .ingest.job import IngestSummary, ingest_files
from .run import running
from .score.job import ScoreSummary, score_batch
from .task import Task
from .warehouse.registry import model_cards
from .warehouse.store import Warehouse

if TYPE_CHECKING:
    from .train.job import TrainSummary


@dataclass(frozen=True)
class NightSummary:
    ingest: IngestSummary
    train: "TrainSummary | None"  # None if there was a model already
    score: ScoreSummary
    audit: AuditSummary


def run_night(
    task: Task,
    paths: Iterable[str | Path],
    warehouse: Warehouse = None,
    options: IngestOptions | None = None,
) -> NightSummary:
    """Ingest, train if there is no model yet, then score and audit the latest batch brought."""
    with running("nightly", task, warehouse) as night:
        ingested = ingest_files(task, paths, night, options)
        night.batch_date = max(ingested.batch_dates)
        night.rows_read, night.rows_rejected = ingested.rows_read, ingested.rejects
        trained = None
        if not model_cards(night.store):
            from .train.job import train_model  # most nights need none of its libraries

            trained = train_model(task, night)
        scored = score_batch(task, night, night.batch_date)
        night.rows_written = scored.written
        return NightSummary(ingested, trained, scored, audit_batch(task, night, night.batch_date))
