"""The rebuild job."""

import json
import logging
from dataclasses import dataclass
from datetime import UTC, date, datetime

import pyarrow as pa

from ...udfs.expressions.tree import Literal
from ..audit.job import audit_batch
from ..errors import InputError, NightscoreError
from ..history.features import with_history
from ..history.logged import with_spans
from ..monitor.job import monitor_batch
from ..records import states
from ..records.batches import Batch, finished_batches
from ..records.history_spans import files_of, stale_dates
from ..records.labels import live_records
from ..records.provenance import scored_models
from ..runs.run import Run, running
from ..score.job import score_batch
from ..task import Task
from ..task.schema import KEY
from ..warehouse.commits import Partitions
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
            _rewrite(run, [batches.pop(day) for day in stale], list(batches.values()))
        # From the tables, so that the work of a rebuild that died is finished too.
        rebuilt = [
            batch
            for batch in finished_batches(run.store).values()
            if batch.files[0]["rebuilt_from"]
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


def _rewrite(run: Run, batches: list[Batch], kept: list[Batch]) -> None:
    task, days = run.task, {batch.date for batch in batches}
    used = {name for column in task.history_columns.values() for name in column.uses}
    for batch in batches:
        batch.require(task.definitions([*used, KEY, "label"]))
    run.batch_date, run.rows_written = max(days), sum(batch.rows for batch in batches)
    log.info("Computing the history of %s records", f"{run.rows_written:,}")
    records = live_records(run, batches)
    batches = with_spans(run, records, batches, kept)
    records = with_history(run, records, batches, kept)
    records = records.with_columns({"ingest_id": Literal(run.id, pa.string())})
    schema = records.reader([*run.store.schema(RECORDS).names, *task.history_columns]).schema
    files = records.write(run.destination(RECORDS, schema))
    if (written := sum(file.rows for file in files)) != run.rows_written:
        raise NightscoreError(f"{run.rows_written:,} records were read, but {written:,} written.")
    states.mark_changing(run.store, days)
    # Logged first, because the records count only once both tables hold them, and have no copy.
    run.store.write(INGESTS, [_relogged(run, file) for file in files_of(batches)])
    run.commit(RECORDS, schema, files, Partitions({"batch_date": days}))


def _relogged(run: Run, file: Row) -> Row:
    definitions = json.loads(file["definitions"]) | run.task.definitions(run.task.history_columns)
    return file | {
        "ingest_id": run.id,
        "rebuilt_from": json.dumps([*json.loads(file["rebuilt_from"] or "[]"), file["ingest_id"]]),
        "definitions": json.dumps(definitions),
        "ingested_at": datetime.now(UTC),
    }
