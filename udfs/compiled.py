"""Numba compilation, cached on disk wherever that is possible."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event

log = logging.getLogger(__name__)


class _Notice(event.Listener):
    """Says why a first run is slow. Loading a kernel from the cache is no such event."""

    depth = 0  # one kernel's compilation includes that of those which it calls

    def on_start(self, event: event.Event) -> None:
        self.depth += 1
        if self.depth == 1:
            log.info("Compiling a kernel, which only a first run needs")

    def on_end(self, event: event.Event) -> None:
        self.depth -= 1
        if not self.depth:
            log.info("The kernel is compiled", extra={"resumes": True})


event.register("numba:compile", _Notice())


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile once per machine, or once per process from a zip or with no writable cache."""
    return _cached(numba.njit(nogil=True)(function), function)


def without_allocation[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that makes no array, and so need not count references to any."""
    options: Any = {"nogil": True, "error_model": "numpy", "_nrt": False}
    return _cached(numba.njit(**options)(function), function)


def _cached[Function: Callable[..., Any]](dispatcher: Any, function: Function) -> Function:
    if Path(function.__code__.co_filename).exists():
        with suppress(RuntimeError):
            dispatcher.enable_caching()
    return cast(Function, dispatcher)
