"""Merges a table's files, takes rows out of them, and deletes those of its old versions."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

from deltalake import DeltaTable

from ...udfs.aggregation import Aggregate
from ...udfs.location import MIB, Location
from ...udfs.splits import ROW, SPLIT
from ..engine.scan import Scan
from ..errors import InputError, NightscoreError
from ..records.workspace import Workspace
from ..warehouse.commits import Partitions, keep_statistics_of, swap_files
from ..warehouse.store import Store
from ..warehouse.tables import RECORDS, RETENTION_DAYS, SCORES, Table

SMALL_FILE_BYTES, FEWEST_SMALL_FILES = 4 * MIB, 8
MERGED_FILE_BYTES = 128 * MIB
IS_CHOSEN = "_is_chosen"
type Condition = Callable[[Scan], Scan]  # that adds `IS_CHOSEN`


def compact(work: Workspace, table: Table, delta: DeltaTable) -> None:
    """Merge small files, and rewrite those that still hold rows which a deletion vector hides.

    A large table is left alone elsewhere, since rewriting it unpairs its records and scores.
    """
    files = work.store.files(table)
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
            delta, work.destination(table, work.store.schema(table)).statistics_columns
        )
        delta.optimize.compact([(column, "in", sorted(map(str, values)))], target_size=size)
    _apply_deletion_vectors(work, table)


def _apply_deletion_vectors(work: Workspace, table: Table) -> None:
    """Write their partitions again. delta-rs's compaction leaves a lone file as it is."""
    if not (partitions := [f.partition for f in work.store.files(table) if f.deleted_rows]):
        return
    chosen = Partitions({name: {p[name] for p in partitions} for name in table.partitioned_by})
    work.replace(
        table, work.scan(table, chosen.__contains__), work.store.schema(table).names, chosen
    )


def vacuum(
    delta: DeltaTable, folder: Location, keep_days: float, pinned: Collection[int]
) -> list[int]:
    """Return the sizes of the files that were deleted."""
    oldest = min(version for version, _ in _log_files(folder))
    kept = {version for version in pinned if version >= oldest}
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


def rows_by_file(work: Workspace, table: Table, condition: Condition) -> Counter[str]:
    """Count a large table's rows that meet a condition, by the path of their file."""
    rows, counts = work.scan(table, lambda _: True), Counter[str]()
    if rows.splits:
        groups = condition(rows).where(IS_CHOSEN).aggregate([SPLIT], rows=Aggregate("count", ROW))
        for group in groups.to_pylist():
            counts[rows.splits[group[SPLIT]].file.path] += group["rows"]
    return counts


def remove_rows(work: Workspace, table: Table, condition: Condition) -> int:
    """Write the files that hold such rows again without them, and return how many there were."""
    store = work.store
    _apply_deletion_vectors(work, table)
    if not (removed := rows_by_file(work, table, condition)):
        return 0
    old = [file for file in store.files(table) if file.location.path in removed]
    rows = work.scan(table, lambda _: True)
    rows = replace(rows, splits=tuple(s for s in rows.splits if s.file.path in removed))
    kept = condition(rows).where(f"NOT coalesce({IS_CHOSEN}, false)")
    new = kept.write(work.destination(table, store.schema(table)))
    if sum(file.rows for file in new) + removed.total() != sum(file.rows for file in old):
        raise NightscoreError(f"The rows of {table.name} do not add up, so none was removed.")
    swap_files(store, table, old, new)
    return removed.total()


def drop_old_versions(store: Store, table: Table) -> list[int]:
    """Leave only the present version, and return the sizes of the data files that were deleted.

    The old log goes too, since it has the least and greatest values of those files.
    """
    if not store.latest(table):
        return []
    _drop_old_log(store, table)  # first, since a second attempt finds its work by the data files
    sizes = vacuum(store.writable(table, table.fields), store.path(table), keep_days=0, pinned=())
    _drop_old_log(store, table)  # what was the last commit may be a DELETE, with its condition
    store.note_written(table)
    return sizes


def _drop_old_log(store: Store, table: Table) -> None:
    """Delta's own clean-up would need the table's retention at 0, where a kill could leave it."""
    delta = store.writable(table, table.fields)
    delta.create_checkpoint()
    for version, file in _log_files(store.path(table)):
        if version < delta.version():
            file.remove_file()
    del store.opened[table.name]


def refuse_stranded_scores(store: Store, is_kept: Callable[[dict], bool] = bool) -> None:
    """A decision on replaced records can be explained only from an old version."""
    live = {(part["batch_date"], part["ingest_id"]) for part in store.partitions(RECORDS)}
    for part in filter(is_kept, store.partitions(SCORES)):
        day = part["batch_date"]
        if (day, part["ingest_id"]) not in live and any(day == other for other, _ in live):
            raise InputError(
                f"The scores of {day} rest on records that were replaced since, and that this "
                f"would delete. Run `nightscore score --date {day}` first."
            )


def _log_files(table: Location) -> list[tuple[int, Location]]:
    """List the commits and checkpoints with their versions, oldest first."""
    log = table / "_delta_log"
    names = (file.base_name for file in log.listing())
    return [(int(name[:20]), log / name) for name in names if re.match(r"\d{20}\.", name)]
