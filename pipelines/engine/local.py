"""The engine for one machine: a pool of threads, since Arrow and the kernels release the GIL."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from ...udfs.errors import DataError
from .base import Engine, as_input_error

_running: list[Future] = []


class LocalEngine(Engine):
    name = "local"

    @property
    def cores(self) -> int:
        return os.process_cpu_count() or 1

    def map[Item, Result](
        self,
        function: Callable[[Any, Item], Result],
        items: Sequence[Item],
        shared: Any = None,
        rows: int | None = None,
    ) -> list[Result]:
        return map_in_threads(function, items, shared)


def map_in_threads[Item, Result](
    function: Callable[[Any, Item], Result], items: Iterable[Item], shared: Any = None
) -> list[Result]:
    """Map on this machine. The driver's own work, such as reading footers, uses it too."""
    pool = ThreadPoolExecutor(os.process_cpu_count())
    try:
        _running[:] = tasks = [pool.submit(function, shared, item) for item in items]
        return [task.result() for task in tasks]
    except DataError as fault:
        raise as_input_error(fault) from None
    finally:
        pool.shutdown(cancel_futures=True)
        _running.clear()


def task_progress() -> tuple[int, int]:
    """Count the finished tasks, and all tasks, of the step that is running."""
    tasks = list(_running)
    return sum(task.done() for task in tasks), len(tasks)
