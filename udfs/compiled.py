"""Numba compilation, cached on disk wherever that is possible."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile once per machine, or once per process from a zip or with no writable cache."""
    dispatcher: Any = numba.njit(nogil=True)(function)
    if Path(function.__code__.co_filename).exists():
        with suppress(RuntimeError):
            dispatcher.enable_caching()
    return cast(Function, dispatcher)
