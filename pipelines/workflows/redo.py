"""Redoes the nights whose records have changed since their results were made."""

from collections.abc import Collection
from datetime import date

from ..audit.job import audit_batch
from ..errors import InputError
from ..monitor.job import monitor_batch
from ..queue.job import review_queue
from ..records.batches import Batch
from ..records.states import current_states
from ..report.job import write_report
from ..runs.run import Run
from ..score.job import score_batch
from ..warehouse.store import Row
from ..warehouse.tables import QUEUE


def redo_stale_nights(
    run: Run, batches: Collection[Batch], notes: list[str], *, with_missing_checks: bool = False
) -> list[date]:
    """Return the dates redone. The tables say which are stale, even after a crash.

    `with_missing_checks` also audits and monitors a date that had only been scored.
    """
    redone = []
    for state in current_states(run.store, run.task, batches):
        if "stale" not in (state["scores"], state["audit"], state["monitors"]):
            continue
        try:
            _redo(run, state, with_missing_checks)
            redone.append(state["batch_date"])
        except InputError as refusal:
            notes.append(f"The night of {state['batch_date']} could not be redone. {refusal}")
    return redone


def _redo(run: Run, state: Row, with_missing_checks: bool) -> None:
    """Repeat the stages that a date has had."""
    task, day = run.task, state["batch_date"]
    had = {stage for stage in ("scores", "audit", "monitors") if state[stage] != "missing"}
    added = {"audit", "monitors"} if with_missing_checks and "scores" in had else set()
    if "scores" in had:
        score_batch(task, run, day)
    if task.has_audit and "audit" in had | added:
        audit_batch(task, run, day)
    if run.store.rows(QUEUE, f"batch_date = '{day}'", ["rank"]):
        review_queue(task, run, day)
    if "monitors" in had | added:
        monitor_batch(task, run, day)
    if task.report and "monitors" in had:
        write_report(task, run, day)
