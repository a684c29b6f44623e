"""Compacts small files, and deletes those that neither time travel nor lineage still needs."""

import logging
import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

from deltalake import DeltaTable

from ...udfs.location import MIB, Location
from ..errors import InputError
from ..runs.run import Run, running
from ..task import Task
from ..warehouse.commits import keep_statistics_of
from ..warehouse.paths import Warehouse
from ..warehouse.tables import ALL_TABLES, MODELS, RECORDS, RETENTION_DAYS, Table

log = logging.getLogger(__name__)
SMALL_FILE_BYTES, FEWEST_SMALL_FILES = 4 * MIB, 8
MERGED_FILE_BYTES = 128 * MIB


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
        upkeep = []
        for table in tables:
            log.info("Maintaining %s", table.name)
            before, delta = len(run.store.files(table)), run.store.writable(table, table.fields)
            _compact(run, table, delta)
            pinned = trained_on - {None} if table is RECORDS and not unpin else set()
            run.store.check_lock()
            sizes = _vacuum(delta, run.store.path(table), keep_days, pinned)
            run.store.note_written(table)
            after = len(run.store.files(table))
            upkeep.append(Upkeep(table.name, before, after, len(sizes), sum(sizes)))
        return upkeep


def _compact(run: Run, table: Table, delta: DeltaTable) -> None:
    """Merge small files, and rewrite those that still hold rows which a deletion vector hides.

    A large table is left alone elsewhere, since rewriting it unpairs its records and scores.
    """
    files = run.store.files(table)
    with_deleted = [file for file in files if file.deleted_rows]
    size = max([MERGED_FILE_BYTES, *(file.size + 1 for file in with_deleted)])
    if not table.partitioned_by:
        delta.optimize.compact(target_size=size)
        return
    column = table.partitioned_by[0]
    small = Counter(file.partition[column] for file in files if file.size < SMALL_FILE_BYTES)
    values = {value for value, count in small.items() if count >= FEWEST_SMALL_FILES}
    if values := values | {file.partition[column] for file in with_deleted}:
        keep_statistics_of(
            delta, run.destination(table, run.store.schema(table)).statistics_columns
        )
        delta.optimize.compact([(column, "in", sorted(map(str, values)))], target_size=size)


def _vacuum(
    delta: DeltaTable, folder: Location, keep_days: float, pinned: Collection[int]
) -> list[int]:
    """Return the sizes of the files that were deleted."""
    kept = set(pinned)
    if keep_days > RETENTION_DAYS:  # the log no longer says when the files of these were removed
        since = (datetime.now(UTC) - timedelta(keep_days)).timestamp() * 1000
        times = {commit["version"]: commit["timestamp"] for commit in delta.history()}
        first = max((version for version, at in times.items() if at <= since), default=min(times))
        kept |= {version for version in times if version >= first}
    sizes = {file.path: file.size for file in folder.listing(recursive=True)}
    deleted = delta.vacuum(
        math.ceil(24 * keep_days),
        dry_run=False,
        enforce_retention_duration=False,
        full=True,
        keep_versions=sorted(kept),
    )
    return [sizes.get((folder / unquote(name)).path) or 0 for name in deleted]
