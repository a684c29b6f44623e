"""The rebuild job."""

import json
import logging
from dataclasses import dataclass
from datetime import UTC, date, datetime

from pyspark.sql import functions as F

from ..audit.job import audit_batch
from ..errors import InputError
from ..history.features import with_history
from ..history.logged import with_spans
from ..monitor.job import monitor_batch
from ..records import states
from ..records.batches import Batch, finished_batches, scored_models
from ..records.history_spans import files_of, stale_dates
from ..records.labels import live_records
from ..runs.run import Run, running
from ..score.job import score_batch
from ..task import Task
from ..task.schema import KEY
from ..warehouse import large
from ..warehouse.commits import Partitions, commit_files
from ..warehouse.paths import Warehouse
from ..warehouse.store import Row
from ..warehouse.tables import INGESTS, RECORDS

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RebuildSummary:
    rebuilt: list[date]
    rescored: list[date]
    notes: list[str]
    breaches: list[str]


def rebuild_history(task: Task, warehouse: Warehouse | Run = None) -> RebuildSummary:
    """Compute every stale batch's history again, and redo the nights that were scored on it."""
    if not task.history_columns:
        raise InputError("The task declares no `history`, so there is nothing to rebuild.")
    with running("rebuild", task, warehouse) as run:
        batches = finished_batches(run.store)
        if stale := stale_dates(run.store, task):
            own = [batches.pop(day) for day in stale]
            _rewrite(run, own, list(batches.values()))
        # From the tables, so that the work of a rebuild that died is finished too.
        rebuilt = [
            own for own in finished_batches(run.store).values() if own.files[0]["rebuilt_from"]
        ]
        rescored, notes = [], []
        for day in (day for day, model in scored_models(run.store, rebuilt).items() if not model):
            try:
                for stage in score_batch, audit_batch, monitor_batch:
                    stage(task, run, day)
                rescored.append(day)
            except InputError as refusal:
                notes.append(f"The night of {day} could not be redone. {refusal}")
        return RebuildSummary(stale, rescored, notes, run.breaches)


def _rewrite(run: Run, own: list[Batch], kept: list[Batch]) -> None:
    task, days = run.task, {batch.date for batch in own}
    used = {name for column in task.history_columns.values() for name in column.uses}
    for batch in own:
        batch.require(task.definitions([*used, KEY, "label"]))
    run.batch_date, run.rows_written = max(days), sum(batch.rows for batch in own)
    log.info("Computing the history of %s records", f"{run.rows_written:,}")
    records = live_records(run, own).drop(*task.history_columns)
    own = with_spans(run, records, own, kept)
    records = with_history(run, records, own, kept).withColumn("ingest_id", F.lit(run.id))
    files = large.written(run, RECORDS, records)
    states.mark_changing(run.store, days)
    # Logged first, because the records count only once both tables hold them, and have no copy.
    run.store.write(INGESTS, [_relogged(run, file) for file in files_of(own)])
    replacing = Partitions({"batch_date": days})
    commit_files(run.store, RECORDS, records.schema, files, replacing, task.comments)


def _relogged(run: Run, file: Row) -> Row:
    definitions = json.loads(file["definitions"]) | run.task.definitions(run.task.history_columns)
    return file | {
        "ingest_id": run.id,
        "rebuilt_from": json.dumps([*json.loads(file["rebuilt_from"] or "[]"), file["ingest_id"]]),
        "definitions": json.dumps(definitions),
        "ingested_at": datetime.now(UTC),
    }
