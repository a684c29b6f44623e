"""Whether a date's night is done, from the tables alone."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any

from ..records.batches import stored_batches
from ..records.states import current_states
from ..runs.alerts import send
from ..runs.journal import latest_runs
from ..task import Task
from ..warehouse.paths import Warehouse
from ..warehouse.store import task_store
from ..warehouse.tables import BATCHES, RUNS

GATED_JOBS = "audit", "monitor"
DELETED = {"is_complete": False, "records": 0, "scores": "missing"}


@dataclass(frozen=True)
class StatusSummary:
    batch_date: date | None
    is_complete: bool
    state: dict[str, Any]  # its row of `batches`, if it has one
    failures: list[str]
    breaches: list[str]
    finished_at: datetime | None = None  # when the date was last scored
    is_overdue: bool = False


def batch_status(
    task: Task,
    warehouse: Warehouse = None,
    day: date | None = None,
    max_age: timedelta | None = None,
) -> StatusSummary:
    """Report on one date, or on the latest that has records.

    With `max_age` it is the latest that is complete, and someone is told if that is overdue.
    """
    store = task_store(task, warehouse)
    states = {row["batch_date"]: row for row in store.rows(BATCHES)}
    day = day or max((d for d in states if states[d]["is_complete"] or not max_age), default=None)
    state, runs = states.get(day, {}), latest_runs(store, day) if day else {}
    if day and state.get("is_complete"):  # so it was when last written, but rows can be deleted
        batch = stored_batches(store).get(day)
        state |= current_states(store, task, [batch])[0] if batch else DELETED
    scored = f"batch_date = '{day}' AND job = 'score' AND status = 'succeeded'" if day else "false"
    finished_at = max(
        (r["finished_at"] for r in store.rows(RUNS, scored, ["finished_at"])), default=None
    )
    is_overdue = False
    if max_age:
        is_recent = finished_at is not None and datetime.now(UTC) - finished_at <= max_age
        is_overdue = not (is_recent and state.get("is_complete"))
    if is_overdue:
        send(task.name, day, "No night has completed within the time allowed.")
    return StatusSummary(
        day,
        bool(state.get("is_complete")),
        state,
        [f"{job}: {run['error']}" for job, run in runs.items() if run["status"] == "failed"],
        [runs[job]["error"] for job in GATED_JOBS if runs.get(job, {}).get("status") == "breached"],
        finished_at,
        is_overdue,
    )
