"""One run of one job: its turn at the task's tables, and its row in `runs`."""

import json
import logging
import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from .errors import InputError
from .task import Task
from .warehouse.store import Store, Warehouse, warehouse_root
from .warehouse.tables import RUNS

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

log = logging.getLogger(__name__)


@dataclass
class Run:
    """What a job works with. It fills in the batch and the counts as it learns them."""

    task: Task
    store: Store
    parent: "Run | None" = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    batch_date: date | None = None
    rows_read: int | None = None
    rows_written: int | None = None
    rows_rejected: int | None = None
    cleanup: ExitStack = field(default_factory=ExitStack)

    @cached_property
    def spark(self) -> "SparkSession":
        """Started on first use, so that bad input is refused without waiting for a JVM."""
        from .session import spark_session

        if self.parent:
            return self.parent.spark
        return self.cleanup.enter_context(spark_session(self.task.spark))

    @cached_property
    def scratch(self) -> Path:
        """An empty folder that the executors can reach too, removed when the run ends."""
        folder = _work_folder(self.store) / self.task.name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        self.cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        return folder


def today() -> date:
    return datetime.now(UTC).date()


def task_store(task: Task, warehouse: Warehouse) -> Store:
    return Store(warehouse_root(warehouse) / task.name)


@contextmanager
def running(job: str, task: Task, warehouse: "Warehouse | Run") -> Iterator[Run]:
    """Run a job on a warehouse, or as a stage of a run that already has its turn."""
    parent = warehouse if isinstance(warehouse, Run) else None
    store = (
        Store(warehouse.store.folder) if isinstance(warehouse, Run) else task_store(task, warehouse)
    )
    run = Run(task, store, parent)
    with run.cleanup:
        if not parent:
            run.cleanup.enter_context(_turn(store))
        started = datetime.now(UTC)
        try:
            yield run
        except BaseException as error:
            # Bad input leaves the warehouse as it was, unless an earlier stage had written.
            if store.versions_written or not isinstance(error, InputError):
                with suppress(Exception):  # the first failure is the one to report
                    _record(run, job, started, f"{type(error).__name__}: {error}"[:2000])
            raise
        _record(run, job, started, None)


def _work_folder(store: Store) -> Path:
    return store.folder.parent / "_work"


@contextmanager
def _turn(store: Store) -> Iterator[None]:
    """The operating system holds the lock, so it ends with a killed run."""
    try:
        _work_folder(store).mkdir(parents=True, exist_ok=True)
        lock = FileLock(_work_folder(store) / f"{store.folder.name}.lock")
        held = lock.acquire(blocking=False)
    except Timeout as busy:
        log.info("Waiting for another run of %s to end", store.folder.name)
        held = FileLock(busy.lock_file).acquire()
    except OSError as error:
        raise InputError(f"Cannot write to the warehouse ({error}). See --warehouse.") from None
    with held:
        yield


def _record(run: Run, job: str, started: datetime, error: str | None) -> None:
    if run.parent:
        run.parent.store.versions_written |= run.store.versions_written
        run.parent.store.versions_read |= run.store.versions_read
    row = {
        "run_id": run.id,
        "parent_run_id": run.parent and run.parent.id,
        "job": job,
        "batch_date": run.batch_date,
        "status": "failed" if error else "succeeded",
        "started_at": started,
        "finished_at": datetime.now(UTC),
        "rows_read": run.rows_read,
        "rows_written": run.rows_written,
        "rows_rejected": run.rows_rejected,
        "versions_read": json.dumps(run.store.versions_read),
        "versions_written": json.dumps(run.store.versions_written),
        "error": error,
    }
    run.store.write(RUNS, [row])
