"""Computes the derived columns and the history of stored batches again."""

import json
import logging
from collections.abc import Collection
from datetime import UTC, date, datetime

import pyarrow as pa

from ...udfs.expressions.tree import Literal
from ..engine.scan import Scan
from ..errors import InputError, NightscoreError
from ..records import states
from ..records.batches import Batch, finished_batches
from ..records.expressions import HIDDEN, derived_columns, with_expression
from ..records.history_spans import files_of
from ..records.workspace import live_records
from ..runs.run import Run
from ..task import Task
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
    derived = {name for batch in batches for name in outdated_columns(task, batch)}
    computed = [
        name for name in task.stored_columns if name in derived or name in task.history_columns
    ]
    used = {name for column in computed for name in task.stored_columns[column].uses}
    used = used & task.stored_columns.keys() - derived
    for batch in batches:
        batch.require(task.definitions([*used, KEY, "label"]))
    run.batch_date, run.rows_written = max(days), sum(batch.rows for batch in batches)
    log.info("Computing %s columns of %s records", len(computed), f"{run.rows_written:,}")
    records = _with_derived(run, live_records(run, batches), derived)
    if task.history_columns:
        batches = with_spans(run, records, batches, kept)
        records = with_history(run, records, batches, kept)
    records = records.with_columns({"ingest_id": Literal(run.id, pa.string())})
    schema = records.reader([*run.store.schema(RECORDS).names, *computed]).schema
    files = records.write(run.destination(RECORDS, schema))
    if (written := sum(file.rows for file in files)) != run.rows_written:
        raise NightscoreError(f"{run.rows_written:,} records were read, but {written:,} written.")
    states.mark_changing(run.store, days)
    # Logged first, because the records count only once both tables hold them, and have no copy.
    run.store.write(INGESTS, [_relogged(run, file, computed) for file in files_of(batches)])
    run.commit(RECORDS, schema, files, Partitions({"batch_date": days}))


def outdated_columns(task: Task, batch: Batch) -> list[str]:
    """List the derived columns that a batch lacks, or holds under another definition."""
    names = (name for name, column in task.stored_columns.items() if column.sql)
    return batch.defined_otherwise(task.definitions(names))


def _with_derived(run: Run, records: Scan, names: Collection[str]) -> Scan:
    for column, sql in derived_columns(run.task):
        if column.name not in names:
            continue
        if records.types.get(column.name, column.type) != column.type:
            raise InputError(
                f"columns.{column.name}: the records hold it as another type. Give it a new name."
            )
        records = with_expression(records, run.task, column, sql, f"columns.{column.name}", HIDDEN)
    return records


def _relogged(run: Run, file: Row, computed: Collection[str]) -> Row:
    definitions = json.loads(file["definitions"]) | run.task.definitions(computed)
    return file | {
        "ingest_id": run.id,
        "rebuilt_from": json.dumps([*json.loads(file["rebuilt_from"] or "[]"), file["ingest_id"]]),
        "definitions": json.dumps(definitions),
        "ingested_at": datetime.now(UTC),
    }
