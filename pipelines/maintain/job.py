"""Compacts small files, and deletes those that neither time travel nor lineage still needs."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

import pyarrow as pa
from deltalake import DeltaTable

from ...udfs.location import Location
from ..errors import InputError
from ..runs.run import Run, running
from ..task import Task
from ..warehouse import large
from ..warehouse.paths import Warehouse
from ..warehouse.store import open_table
from ..warehouse.tables import ALL_TABLES, MODELS, RECORDS, RETENTION_DAYS, Table

log = logging.getLogger(__name__)
SMALL_FILE_BYTES, FEWEST_SMALL_FILES = 4 * 2**20, 8


@dataclass(frozen=True)
class Upkeep:
    table: str
    files_before: int
    files_after: int
    deleted_files: int
    deleted_bytes: int


def maintain_tables(
    task: Task, warehouse: Warehouse = None, keep_days: float = RETENTION_DAYS, unpin: bool = False
) -> list[Upkeep]:
    """Every version of the last `keep_days` stays readable.

    So does each version of `records` that a model was trained on, unless `unpin` is set.
    """
    if not 0 <= keep_days <= 36_500:
        raise InputError("--keep-days must be from 0 to 36,500.")
    with running("maintain", task, warehouse) as run:
        # Opening them all first refuses a newer format before anything is changed.
        if not (tables := [table for table in ALL_TABLES if run.store.open(table)]):
            raise InputError(f"{run.store.folder} has no tables.")
        trained_on = {
            row["records_version"] for row in run.store.rows(MODELS, columns=["records_version"])
        }
        found = []
        for table in tables:
            log.info("Maintaining %s", table.name)
            before = len(run.store.files(table))
            _compact(run, table)
            pinned = trained_on - {None} if table is RECORDS and not unpin else ()
            run.store.check_lock()
            sizes = _vacuum(run.store.path(table), datetime.now(UTC) - timedelta(keep_days), pinned)
            found.append(
                Upkeep(table.name, before, len(run.store.files(table)), len(sizes), sum(sizes))
            )
        return found


def _compact(run: Run, table: Table) -> None:
    """Each table by its own writer, and Spark's only where a partition is worth it."""
    if not table.partitioned_by:
        if delta := run.store.open(table):
            delta.optimize.compact()
            run.store.note_written(table)
        return
    files = run.store.files(table).to_pandas()
    counts = files.loc[files["bytes"] < SMALL_FILE_BYTES].groupby(table.partitioned_by[0]).size()
    if crowded := [value for value, count in counts.items() if count >= FEWEST_SMALL_FILES]:
        large.compact(run.spark, run.store, table, crowded)


def _vacuum(location: Location, since: datetime, pinned: Iterable[int]) -> list[int]:
    """The sizes of the files deleted. Delta's own vacuum goes by tombstones, which expire.

    A file written before `since` that any later version reads is also in the version of that time.
    """
    delta = open_table(location)
    assert delta
    times = {commit["version"]: commit["timestamp"] / 1000 for commit in delta.history()}
    then = max((v for v, at in times.items() if at <= since.timestamp()), default=min(times))
    needed = _files_of(delta)
    for version in {then, *pinned}:
        delta.load_as_version(version)
        needed |= _files_of(delta)
    sizes, root = [], location.path
    for file in location.listing(recursive=True):
        name = file.path.removeprefix(f"{root}/")
        is_data = name.endswith(".parquet") and not name.startswith("_delta_log/")
        if is_data and name not in needed and file.mtime < since:
            (location / name).remove_file()
            ((location / name).parent / f".{file.base_name}.crc").remove_file()
            sizes.append(file.size)
    return sizes


def _files_of(delta: DeltaTable) -> set[str]:
    if not delta.file_uris():
        return set()
    return set(map(unquote, pa.table(delta.get_add_actions(flatten=True))["path"].to_pylist()))
