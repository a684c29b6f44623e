"""One run of one job, from taking the task's lock to its row in `runs`."""

import json
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime

from ...udfs.location import Location
from ..engine.choice import new_engine
from ..errors import GateError, InputError, NightscoreError, root_cause
from ..records import states
from ..records.workspace import Workspace
from ..task import Task
from ..warehouse.commits import discard_uncommitted
from ..warehouse.locks import task_lock
from ..warehouse.paths import Warehouse
from ..warehouse.store import Row, Store, task_store
from ..warehouse.tables import RUNS
from . import journal
from .alerts import alerting, current_alert


@dataclass
class Run(Workspace):
    """A workspace, and what the job has to report. It fills that in as it learns it."""

    parent: Run | None = None
    batch_date: date | None = None
    rows_read: int | None = None
    rows_written: int | None = None
    rows_rejected: int | None = None
    breaches: list[str] = field(default_factory=list)  # of the task's gates


@contextmanager
def running(job: str, task: Task, warehouse: Warehouse | Run) -> Iterator[Run]:
    """Run a job on a warehouse, or as a stage of a run that already holds the lock."""
    parent = warehouse if isinstance(warehouse, Run) else None
    store = (
        _unversioned(warehouse.store) if isinstance(warehouse, Run) else task_store(task, warehouse)
    )
    workspace = new_workspace(task, store)
    run = Run(task, store, workspace.engine, workspace.id, parent)
    with alerting(job, task.name), ExitStack() as held:
        if not parent:
            store.check_lock = held.enter_context(task_lock(_work_folder(store, "lock")))
            _clear_up_after_killed_runs(_unversioned(store))
        held.callback(run.engine.scratch.remove_folder)
        with _journaled(job, run):
            yield run


def new_workspace(task: Task, store: Store) -> Workspace:
    """Make one with no lock, which is enough to read."""
    id = uuid.uuid4().hex
    return Workspace(task, store, new_engine(_work_folder(store, "scratch") / id, task), id)


@contextmanager
def _journaled(job: str, run: Run) -> Iterator[None]:
    notes, alert = _work_folder(run.store, "running"), current_alert()
    start = {
        "run_id": run.id,
        "parent_run_id": run.parent.id if run.parent else None,
        "job": job,
        "engine": run.engine.name,
        "started_at": datetime.now(UTC),
    }
    journal.note_start(notes, start)
    try:
        yield
    except BaseException as error:
        alert.failed_stages.setdefault(error, job)
        with suppress(Exception):  # the first failure is the one to report
            discard_uncommitted(_unversioned(run.store), run.id)
            # Bad input leaves the warehouse as it was, unless an earlier stage had written.
            if run.store.versions_written or not isinstance(error, InputError):
                cause = str(error) if isinstance(error, NightscoreError) else root_cause(error)
                _record(run, start, "breached" if isinstance(error, GateError) else "failed", cause)
            journal.note_end(notes, run.id)
        raise
    finally:
        alert.day = run.batch_date or alert.day
        alert.breaches.update(run.breaches)
    _record(run, start, "breached" if run.breaches else "succeeded", "\n".join(run.breaches))
    journal.note_end(notes, run.id)


def _clear_up_after_killed_runs(store: Store) -> None:
    """Whoever holds the lock knows that all other notes and scratch space are of runs that died."""
    notes = _work_folder(store, "running")
    for run_id in journal.noted_runs(notes):
        discard_uncommitted(store, run_id)
    journal.record_the_killed(notes, store)
    _work_folder(store, "scratch").remove_folder()


def _work_folder(store: Store, purpose: str) -> Location:
    return store.folder.parent / "_work" / f"{store.folder.name}.{purpose}"


def _unversioned(store: Store) -> Store:
    """Return the same tables, with a new account of the versions that are read and written."""
    return replace(store, versions_read={}, versions_written={})


def _record(run: Run, start: Row, status: str, error: str) -> None:
    if run.parent:
        run.parent.store.versions_written |= run.store.versions_written
        run.parent.store.versions_read |= run.store.versions_read
        run.parent.breaches += run.breaches
    else:
        with suppress(Exception) if status == "failed" else ExitStack():
            states.refresh(_unversioned(run.store), run.task, run.batch_date, run.id)
    settings = run.task.model_dump(mode="json", exclude_unset=True, exclude={"spark"})  # secrets
    row = {
        "batch_date": run.batch_date,
        "status": status,
        "finished_at": datetime.now(UTC),
        "rows_read": run.rows_read,
        "rows_written": run.rows_written,
        "rows_rejected": run.rows_rejected,
        "versions_read": json.dumps(run.store.versions_read),
        "versions_written": json.dumps(run.store.versions_written),
        "error": error[:2000] or None,
        "task": None if run.parent else json.dumps(settings),
    }
    run.store.write(RUNS, [start | row])
