"""One run of one job: its turn at the task's tables, and its row in `runs`."""

import json
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from functools import cached_property
from typing import TYPE_CHECKING

from ...udfs.location import Location
from ..errors import GateError, InputError, NightscoreError, root_cause
from ..records import states
from ..records.history_spans import stale_dates
from ..task import Task
from ..warehouse.locks import task_lock
from ..warehouse.paths import Warehouse
from ..warehouse.store import Row, Store, task_store
from ..warehouse.tables import RUNS
from . import journal

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass
class Run:
    """What a job works with. It fills in the batch and the counts as it learns them."""

    task: Task
    store: Store
    parent: Run | None = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    batch_date: date | None = None
    rows_read: int | None = None
    rows_written: int | None = None
    rows_rejected: int | None = None
    breaches: list[str] = field(default_factory=list)  # of the task's gates
    cleanup: ExitStack = field(default_factory=ExitStack)

    @cached_property
    def spark(self) -> SparkSession:
        """Started on first use, so that bad input is refused without waiting for a JVM."""
        from ..engine.session import spark_session

        if self.parent:
            return self.parent.spark
        session = spark_session(self.task.spark, uses_s3=not self.store.folder.is_local)
        return self.cleanup.enter_context(session)

    @cached_property
    def scratch(self) -> Location:
        """An empty folder that the executors can reach too, removed when the run ends."""
        folder = _work(self.store, "scratch")
        folder.remove_folder()
        folder.make_folder()
        self.cleanup.callback(folder.remove_folder)
        return folder


@contextmanager
def running(job: str, task: Task, warehouse: Warehouse | Run) -> Iterator[Run]:
    """Run a job on a warehouse, or as a stage of a run that already has its turn."""
    if isinstance(warehouse, Run):
        run = Run(task, replace(warehouse.store, versions_read={}, versions_written={}), warehouse)
    else:
        run = Run(task, task_store(task, warehouse))
    notes = _work(run.store, "running")
    with run.cleanup:
        if not run.parent:
            run.store.check_lock = run.cleanup.enter_context(task_lock(_work(run.store, "lock")))
            journal.record_the_killed(notes, replace(run.store, versions_written={}))
        start = {"run_id": run.id, "parent_run_id": run.parent and run.parent.id, "job": job}
        start["started_at"] = datetime.now(UTC)
        journal.note_start(notes, start)
        try:
            yield run
        except BaseException as error:
            with suppress(Exception):  # the first failure is the one to report
                # Bad input leaves the warehouse as it was, unless an earlier stage had written.
                if run.store.versions_written or not isinstance(error, InputError):
                    status = "breached" if isinstance(error, GateError) else "failed"
                    _record(
                        run,
                        start,
                        status,
                        str(error) if isinstance(error, NightscoreError) else root_cause(error),
                    )
                journal.note_end(notes, run.id)
            raise
        _record(run, start, "breached" if run.breaches else "succeeded", "\n".join(run.breaches))
        journal.note_end(notes, run.id)


def _work(store: Store, purpose: str) -> Location:
    return store.folder.parent / "_work" / f"{store.folder.name}.{purpose}"


def _record(run: Run, start: Row, status: str, error: str) -> None:
    if run.parent:
        run.parent.store.versions_written |= run.store.versions_written
        run.parent.store.versions_read |= run.store.versions_read
        run.parent.breaches += run.breaches
    else:
        beside = replace(run.store, versions_read={}, versions_written={})
        with suppress(Exception) if status == "failed" else ExitStack():
            stale = set(stale_dates(beside, run.task)) if run.task.history else None
            states.refresh(beside, run.batch_date, bool(run.task.protected), stale, run.id)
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
    }
    run.store.write(RUNS, [start | row])
