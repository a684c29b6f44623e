"""The rebuild job."""

from dataclasses import dataclass
from datetime import date

from ..errors import InputError
from ..history.rewriting import outdated_columns, rewrite_history
from ..records.batches import finished_batches
from ..records.history_spans import stale_dates
from ..runs.run import Run, running
from ..task import Task
from ..warehouse.paths import Warehouse
from .redo import redo_stale_nights


@dataclass(frozen=True)
class RebuildSummary:
    rebuilt: list[date]
    rescored: list[date]
    notes: list[str]
    breaches: list[str]


def rebuild_history(task: Task, warehouse: Warehouse | Run = None) -> RebuildSummary:
    """Compute stale history and new derived columns from `records`, and redo the scored nights."""
    if not (task.history_columns or any(column.sql for column in task.stored_columns.values())):
        raise InputError("The task has no `history` and no derived column, so nothing to rebuild.")
    with running("rebuild", task, warehouse) as run:
        batches = finished_batches(run.store).values()
        outdated = {batch.date for batch in batches if outdated_columns(task, batch)}
        stale = sorted(outdated | {*stale_dates(run.store, task)})
        rewrite_history(run, stale)
        # From the tables, so that the work of a rebuild that died is finished too.
        rebuilt = [
            batch
            for batch in finished_batches(run.store).values()
            if batch.files[0]["rebuilt_from"]
        ]
        notes = []
        rescored = redo_stale_nights(run, rebuilt, notes, with_missing_checks=True)
        return RebuildSummary(stale, rescored, notes, run.breaches)
