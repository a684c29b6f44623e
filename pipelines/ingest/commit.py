"""Writes an accepted ingest: its rows, then its rejects, and last the log that makes it count."""

import json
import logging
from collections.abc import Collection, Sequence
from datetime import UTC, date, datetime

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from ...udfs.location import Location
from ..errors import InputError
from ..history.features import with_history
from ..history.logged import with_spans
from ..records import states
from ..records.batches import Batch, stored_batches
from ..records.expressions import expression_faults
from ..records.tokens import key_check
from ..runs.run import Run
from ..task.schema import KEY
from ..warehouse import large
from ..warehouse.commits import NewFile, Partitions, commit_files
from ..warehouse.store import Row
from ..warehouse.tables import INGESTS, LABELS, RECORDS, REJECTS, SCORES, Table
from .date_conflicts import cleaning
from .derived import with_derived, with_derived_label
from .opening import File
from .staged import Staged

log = logging.getLogger(__name__)


def write_records(
    run: Run, staged: Staged, own: Sequence[Batch], kept: Collection[str]
) -> Sequence[Batch]:
    """Replace all that the dates hold, but for the ingests that are kept. Returns what to log."""
    task, dates = run.task, [batch.date for batch in own]
    log.info("Writing %s records", f"{staged.rows - staged.rejected:,}")
    replacing, records = _replaced(dates, kept), with_derived(staged.records, task)
    if not all(partition in replacing for partition in run.store.partitions(RECORDS)):
        _check_types(run, RECORDS, records, "other batches")
    for table in SCORES, LABELS:
        _check_types(run, table, records.select(*task.record_key), table.name)
    leading = ["batch_date", *task.record_key, "ingest_id", "source_file", "source_row"]
    columns = list(dict.fromkeys([*leading, *task.stored_columns, "label"]))
    is_computed = task.history or any(column.expression for column in task.stored_columns.values())
    with expression_faults("A derived column"):
        records = with_derived_label(records, task, staged.files)
        if task.history_columns:
            others = [b for b in stored_batches(run.store).values() if kept or b.date not in dates]
            own = with_spans(run, records, own, others)
            records = with_history(run, records, own, others)
        records = records.withColumn("ingest_id", F.lit(run.id)).select(columns)
        is_finished = staged.is_as_written and not is_computed
        files = _files(run, RECORDS, records, staged.parts if is_finished else None, dates)
    states.mark_changing(run.store, dates)
    commit_files(run.store, RECORDS, records.schema, files, replacing, task.comments)
    return own


def write_rejects(run: Run, staged: Staged, dates: Sequence[date], kept: Collection[str]) -> None:
    replacing = _replaced(dates, kept)
    if (
        staged.rejected
        or any(partition in replacing for partition in run.store.partitions(REJECTS))
        or not run.store.open(REJECTS)
    ):
        rejects = staged.rejects.withColumn("ingest_id", F.lit(run.id)).select(*REJECTS.columns)
        is_finished = staged.is_as_written or not staged.rejected
        files = _files(run, REJECTS, rejects, staged.reject_parts if is_finished else None, dates)
        commit_files(run.store, REJECTS, rejects.schema, files, replacing)


def rows_written(run: Run, table: Table) -> int:
    return sum(part["rows"] for part in run.store.partitions(table) if part["ingest_id"] == run.id)


def log_rows(run: Run, content: str, day: date, files: Sequence[File]) -> list[Row]:
    """The files' rows of `ingests`."""
    task = run.task
    shared = {
        "ingest_id": run.id,
        "content": content,
        "definitions": json.dumps(task.definitions([*task.stored_columns, "label", KEY])),
        "cleaning": cleaning(task),
        "token_check": key_check() if task.tokens and content == "records" else None,
        "rebuilt_from": None,
    }
    return [
        shared
        | {"batch_date": day, "source_file": own.name, "path": own.input.path, "sha256": own.sha256}
        for own in files
    ]


def log_files(run: Run, rows: Sequence[Row]) -> None:
    now = {"ingested_at": datetime.now(UTC)}
    run.store.write(INGESTS, [row | now for row in rows])


def _files(
    run: Run, table: Table, rows: DataFrame, parts: Sequence[Location] | None, dates: Sequence[date]
) -> list[NewFile]:
    """The staged parts where nothing is left to do to their rows, and else Spark's own."""
    if parts is None:
        return large.written(run, table, rows)
    return [NewFile(part, {"batch_date": dates[0], "ingest_id": run.id}) for part in parts]


def _replaced(dates: Sequence[date], kept: Collection[str]) -> Partitions:
    return Partitions({"batch_date": set(dates)}, outside={"ingest_id": set(kept)})


def _check_types(run: Run, table: Table, records: DataFrame, holders: str) -> None:
    before = {own.name: own.dataType.simpleString() for own in large.schema(run.store, table)}
    for name, type in records.dtypes:
        if before.get(name, type) != type:
            raise InputError(
                f"columns.{name}: {holders} hold it as {before[name]}, not {type}. "
                f"A new definition takes a new name, as in {name}_2: {{from: {name}}}."
            )
