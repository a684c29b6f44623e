"""The table `batches`: whether each date's results are there, and are those of its records.

A job marks a date as changing before it touches it, so a crash can never leave it looking complete.
"""

from collections.abc import Collection
from datetime import date

from ..task import Task
from ..warehouse.store import Row, Store, among
from ..warehouse.tables import AUDITS, BATCHES, MONITORS
from .batches import Batch, stored_batches, unfinished
from .history_spans import stale_dates
from .provenance import made_from, result_states, scored_models

CHANGING = "changing"
WHOLE_AUDIT = "segmenting = 'all' AND first_date = batch_date"


def mark_changing(store: Store, days: Collection[date]) -> None:
    """A date that is not listed yet is not complete either, and needs no mark."""
    if rows := store.rows(BATCHES, among("batch_date", days)):
        marks = dict.fromkeys(("scores", "audit", "monitors"), CHANGING) | {"is_complete": False}
        store.write(BATCHES, [row | marks for row in rows], replacing=among("batch_date", days))


def refresh(store: Store, task: Task, day: date | None, run_id: str) -> None:
    """Work out one date's state afresh, and that of any whose records or scores have changed."""
    listed = {row["batch_date"]: row for row in store.rows(BATCHES)}
    half_written, stored = unfinished(store), stored_batches(store)

    def is_listed(state: Row) -> bool:
        return state.items() <= listed.get(state["batch_date"], {}).items()

    finished = [batch for batch in stored.values() if batch.date not in half_written]
    in_doubt = [
        stored[state["batch_date"]]
        for state in _logged_states(store, task, finished)
        if state["batch_date"] == day or not is_listed(state)
    ]
    changed = [state for state in current_states(store, task, in_doubt) if not is_listed(state)]
    deleted = listed.keys() - stored.keys() - half_written
    if days := {*deleted, *(state["batch_date"] for state in changed)}:
        rows = [state | {"run_id": run_id} for state in changed]
        store.write(BATCHES, rows, replacing=among("batch_date", days))


def current_states(store: Store, task: Task, batches: Collection[Batch]) -> list[Row]:
    """Work out the batches' rows of `batches` from the tables that they describe."""
    audits = result_states(store, AUDITS, batches, WHOLE_AUDIT)
    monitors = result_states(store, MONITORS, batches, "kind = 'batch'")
    states = _logged_states(store, task, batches)
    for state in states:
        state["audit"] = audits[state["batch_date"]] if task.has_audit else None
        state["monitors"] = monitors[state["batch_date"]]
        needed = {state[name] for name in ("scores", "audit", "history")}
        state["is_complete"] = needed <= {"current", None}
    return states


def _logged_states(store: Store, task: Task, batches: Collection[Batch]) -> list[Row]:
    """Work out the part of each state that Delta's logs and `ingests` give at little cost."""
    versions, stale_history = scored_models(store, batches), set(stale_dates(store, task))

    def state_of(batch: Batch) -> Row:
        scores = "current" if versions.get(batch.date) else "stale"
        history = "stale" if batch.date in stale_history else "current"
        return made_from(batch, versions.get(batch.date)) | {
            "records": batch.rows,
            "scores": scores if batch.date in versions else "missing",
            "history": history if task.history else None,
        }

    return list(map(state_of, batches))
