"""Writes an accepted ingest: its rows, then its rejects, and last the log that makes it count."""

import json
import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime

import pyarrow as pa

from ...udfs.expressions.tree import Literal
from ...udfs.writing import DataFile
from ..engine.scan import Scan
from ..errors import InputError
from ..records.batches import Batch
from ..records.monthly_book import Book, rows_by_month
from ..records.provenance import mark_quality_stale
from ..records.tokens import key_check
from ..runs.run import Run
from ..task.schema import KEY
from ..warehouse.commits import Partitions, discard
from ..warehouse.store import Row
from ..warehouse.tables import INGESTS, LABELS, RECORDS, REJECTS, SCORES, Table
from .date_conflicts import cleaning
from .opening import File
from .schemas import REJECTS_SCHEMA, records_schema
from .staged import Staged

log = logging.getLogger(__name__)
SQL_NAMES = {"int64": "bigint", "bool": "boolean", "date32": "date"}  # where Arrow's differ


def replaced_partitions(dates: Sequence[date], kept: Collection[str]) -> Partitions:
    """Name all that the dates hold, but for the ingests that are kept."""
    return Partitions({"batch_date": set(dates)}, outside={"ingest_id": set(kept)})


def check_types(run: Run, replacing: Partitions) -> None:
    """Refuse a column's new type where stored rows would keep the old one."""
    schema = records_schema(run.task)
    if not all(partition in replacing for partition in run.store.partitions(RECORDS)):
        _check_types(run, RECORDS, list(schema), "other batches")
    for table in SCORES, LABELS:
        _check_types(run, table, [schema.field(name) for name in run.task.record_key], table.name)


def record_files(run: Run, staged: Staged) -> list[DataFile]:
    """Return the staged files where nothing is left to do to their rows, or write new ones."""
    if staged.in_place and not staged.repeats:
        return staged.in_place.records
    log.info("Writing %s records", f"{staged.rows - staged.rejected:,}")
    return _written(run, RECORDS, records_schema(run.task), staged.records)


def reject_files(run: Run, staged: Staged) -> list[DataFile]:
    repeats = _written(run, REJECTS, REJECTS_SCHEMA, staged.repeats) if staged.repeats else []
    if staged.in_place:
        return staged.in_place.rejects + repeats
    return _written(run, REJECTS, REJECTS_SCHEMA, staged.rejects) + repeats


def commit_records(
    run: Run, staged: Staged, files: Sequence[DataFile], replacing: Partitions
) -> None:
    if staged.in_place and staged.repeats:  # they were written again without those
        for file in staged.in_place.records:
            discard(file.location, run.store.folder)
    run.commit(RECORDS, records_schema(run.task), files, replacing)


def commit_rejects(run: Run, files: Sequence[DataFile], replacing: Partitions) -> None:
    has_old_ones = any(partition in replacing for partition in run.store.partitions(REJECTS))
    if files or has_old_ones or not run.store.open(REJECTS):
        run.commit(REJECTS, REJECTS_SCHEMA, files, replacing)


def log_rows(run: Run, content: str, day: date, files: Sequence[File]) -> list[Row]:
    """Make the files' rows of `ingests`."""
    task = run.task
    shared = {
        "batch_date": day,
        "ingest_id": run.id,
        "content": content,
        "definitions": json.dumps(task.definitions([*task.stored_columns, "label", KEY])),
        "cleaning": cleaning(task),
        "token_check": key_check() if task.tokens and content == "records" else None,
        "rebuilt_from": None,
    }
    return [
        shared
        | {"source_file": file.name, "path": file.input.path, "sha256": file.sha256}
        | {"setting": file.input.setting, "table_version": file.table_version}
        | {"data_files": json.dumps(file.data_files) if file.data_files else None}
        for file in files
    ]


def with_months(run: Run, records: Scan, batches: Sequence[Batch]) -> list[Batch]:
    """Note their months. Earlier snapshots' labels rest on those, so their quality is stale."""
    rows, horizon = rows_by_month(run.task, records), run.task.label.horizon
    earlier = {m - back for months in rows.values() for m in months for back in range(horizon + 1)}
    relabelled = Book.as_of(run, date.max).batches_with(earlier)
    mark_quality_stale(run.store, [batch.date for batch in relabelled])

    def logged(batch: Batch) -> Batch:
        months = {"months": json.dumps(sorted(rows.get(batch.date, {}).items()))}
        return replace(batch, files=tuple(file | months for file in batch.files))

    return list(map(logged, batches))


def log_files(run: Run, rows: Sequence[Row]) -> None:
    now = {"ingested_at": datetime.now(UTC)}
    run.store.write(INGESTS, [row | now for row in rows])


def _written(run: Run, table: Table, schema: pa.Schema, rows: Scan) -> list[DataFile]:
    rows = rows.with_columns({"ingest_id": Literal(run.id, pa.string())})
    return rows.write(run.destination(table, schema))


def _check_types(run: Run, table: Table, columns: Sequence[pa.Field], holders: str) -> None:
    stored = {column.name: column.type for column in run.store.schema(table)}
    for name, type in ((column.name, column.type) for column in columns):
        if stored.get(name, type) != type:
            raise InputError(
                f"columns.{name}: {holders} hold it as {_sql_name(stored[name])}, not "
                f"{_sql_name(type)}. A new definition takes a new name, as in "
                f"{name}_2: {{from: {name}}}."
            )


def _sql_name(type: pa.DataType) -> str:
    name = str(type).partition("[")[0]
    return SQL_NAMES.get(name, name)
