"""Applies retention, merges small files, and deletes those that nothing needs any more."""

import logging
from dataclasses import dataclass

from ..errors import InputError
from ..runs.run import running
from ..task import Task
from ..warehouse.paths import Warehouse
from ..warehouse.tables import ALL_TABLES, MODELS, RECORDS, RETENTION_DAYS
from .files import compact, vacuum
from .retention import apply_retention

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Upkeep:
    table: str
    files_before: int
    files_after: int
    deleted_files: int
    deleted_bytes: int
    expired_rows: int = 0
    notes: tuple[str, ...] = ()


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
        before = {table: len(run.store.files(table)) for table in tables}
        expiry, upkeep = apply_retention(run), []
        for table in tables:
            log.info("Maintaining %s", table.name)
            delta = run.store.writable(table, table.fields)
            compact(run, table, delta)
            pinned = trained_on - {None} if table is RECORDS and not unpin else set()
            run.store.check_lock()
            sizes = vacuum(delta, run.store.path(table), keep_days, pinned)
            sizes += expiry.deleted_sizes.get(table, [])
            run.store.note_written(table)
            after = len(run.store.files(table))
            expired = expiry.rows[table], tuple(expiry.notes if table is RECORDS else ())
            upkeep.append(
                Upkeep(table.name, before[table], after, len(sizes), sum(sizes), *expired)
            )
        return upkeep
