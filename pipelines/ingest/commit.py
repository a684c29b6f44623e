"""Writes an accepted ingest: its rows, then its rejects, and last the log that makes it count."""

import json
import logging
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from ..errors import InputError
from ..expressions import expression_faults
from ..run import Run
from ..task.schema import KEY
from ..warehouse import large, states
from ..warehouse.adoption import adopt
from ..warehouse.store import Row, among
from ..warehouse.tables import INGESTS, LABELS, RECORDS, REJECTS, SCORES, Table
from .claims import cleaning
from .derived import with_derived
from .inputs import Input
from .opening import File
from .staged import Staged

log = logging.getLogger(__name__)


def write_records(run: Run, staged: Staged, dates: Sequence[date], kept: Sequence[str]) -> None:
    """Replace all that the dates hold, but for the ingests that are kept."""
    task, store = run.task, run.store
    log.info("Writing %s records", f"{staged.rows - staged.rejected:,}")
    leading = ["batch_date", *task.record_key, "ingest_id", "source_file", "source_row"]
    columns = list(dict.fromkeys([*leading, *task.stored_columns, "label"]))
    records = (
        with_derived(staged.records, task).withColumn("ingest_id", F.lit(run.id)).select(columns)
    )
    stored_types = large.types(store, RECORDS)
    is_replaced = _replaced(dates, kept)
    has_others = not all(map(is_replaced, store.slices(RECORDS)))
    _check_types(stored_types if has_others else {}, records, "other batches")
    for table in SCORES, LABELS:
        _check_types(large.types(store, table), records.select(*task.record_key), table.name)
    states.mark_changing(store, dates)
    is_finished = staged.is_as_written and not any(
        c.expression for c in task.stored_columns.values()
    )
    if is_finished and (not stored_types or set(records.dtypes) <= stored_types.items()):
        if not stored_types:
            large.replace(store, RECORDS, records.limit(0), None, task.comments)
        partition = {"batch_date": str(dates[0]), "ingest_id": run.id}
        adopt(run.spark, store, RECORDS, staged.parts, partition, is_replaced)
    else:
        where = _slice(dates, kept) if has_others else None
        with expression_faults("A derived column"):
            large.replace(store, RECORDS, records, where, task.comments)


def write_rejects(run: Run, staged: Staged, dates: Sequence[date], kept: Sequence[str]) -> None:
    is_stale = any(map(_replaced(dates, kept), run.store.slices(REJECTS)))
    if staged.rejected or is_stale or not run.store.open(REJECTS):
        rejects = staged.rejects.withColumn("ingest_id", F.lit(run.id))
        large.replace(run.store, REJECTS, rejects.select(*REJECTS.columns), _slice(dates, kept))


def rows_written(run: Run, table: Table) -> int:
    return sum(part["rows"] for part in run.store.slices(table) if part["ingest_id"] == run.id)


def log_files(run: Run, content: str, files: Mapping[date, Sequence[File]]) -> None:
    rows = [
        {
            "batch_date": day,
            "source_file": file.name,
            "path": file.input.path,
            "sha256": file.sha256,
        }
        for day, own in files.items()
        for file in own
    ]
    _log(run, content, rows)


def log_quiet_feed(run: Run, day: date, input: Input) -> None:
    _log(run, "labels", [{"batch_date": day, "source_file": input.name, "path": input.path}])


def _log(run: Run, content: str, rows: Sequence[Row]) -> None:
    shared = {
        "ingest_id": run.id,
        "content": content,
        "definitions": json.dumps(run.task.definitions([*run.task.stored_columns, "label", KEY])),
        "cleaning": cleaning(run.task),
        "ingested_at": datetime.now(UTC),
    }
    run.store.write(INGESTS, [row | shared for row in rows])


def _slice(dates: Sequence[date], kept: Sequence[str]) -> str:
    return f"{among('batch_date', dates)} AND NOT ({among('ingest_id', kept)})"


def _replaced(dates: Sequence[date], kept: Sequence[str]) -> Callable[[Row], bool]:
    return lambda partition: partition["batch_date"] in dates and partition["ingest_id"] not in kept


def _check_types(before: Mapping[str, str], records: DataFrame, holders: str) -> None:
    for name, type in records.dtypes:
        if before.get(name, type) != type:
            raise InputError(
                f"columns.{name}: {holders} hold it as {before[name]}, not {type}. "
                f"A new definition takes a new name, as in {name}_2: {{from: {name}}}."
            )
