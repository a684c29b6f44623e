"""Whether a date's night is done, from the tables alone."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from ..records.batches import stored_batches
from ..records.states import current_states
from ..runs.journal import latest_runs
from ..task import Task
from ..warehouse.paths import Warehouse
from ..warehouse.store import task_store
from ..warehouse.tables import BATCHES

GATED_JOBS = "audit", "monitor"
DELETED = {"is_complete": False, "records": 0, "scores": "missing"}


@dataclass(frozen=True)
class StatusSummary:
    batch_date: date | None
    is_complete: bool
    state: dict[str, Any]  # its row of `batches`, if it has one
    failures: list[str]
    breaches: list[str]


def batch_status(task: Task, warehouse: Warehouse = None, day: date | None = None) -> StatusSummary:
    """Report on one date, or on the latest that has records."""
    store = task_store(task, warehouse)
    states = {row["batch_date"]: row for row in store.rows(BATCHES)}
    day = day or max(states, default=None)
    state, runs = states.get(day, {}), latest_runs(store, day) if day else {}
    if day and state.get("is_complete"):  # so it was when last written, but rows can be deleted
        batch = stored_batches(store).get(day)
        state |= current_states(store, task, [batch])[0] if batch else DELETED
    return StatusSummary(
        day,
        bool(state.get("is_complete")),
        state,
        [f"{job}: {run['error']}" for job, run in runs.items() if run["status"] == "failed"],
        [runs[job]["error"] for job in GATED_JOBS if runs.get(job, {}).get("status") == "breached"],
    )
