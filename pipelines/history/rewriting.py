"""Computes the history of stored batches again."""

import json
import logging
from collections.abc import Collection
from datetime import UTC, date, datetime

import pyarrow as pa

from ...udfs.expressions.tree import Literal
from ..errors import NightscoreError
from ..records import states
from ..records.batches import finished_batches
from ..records.history_spans import files_of
from ..records.labels import live_records
from ..runs.run import Run
from ..task.schema import KEY
from ..warehouse.commits import Partitions
from ..warehouse.store import Row
from ..warehouse.tables import INGESTS, RECORDS
from .features import with_history
from .logged import with_spans

log = logging.getLogger(__name__)


def rewrite_history(run: Run, days: Collection[date]) -> None:
    """Write these dates' records anew, as an ingest of this run."""
    task, stored = run.task, finished_batches(run.store)
    if not days:
        return
    batches = [batch for day, batch in stored.items() if day in days]
    kept = [batch for day, batch in stored.items() if day not in days]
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
