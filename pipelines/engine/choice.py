"""Which engine a run gets, and what running under spark-submit asks of a job."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from .java import is_submitted

if TYPE_CHECKING:
    from ...udfs.location import Location
    from ..task import Task
    from .base import Engine

VARIABLE = "NIGHTSCORE_ENGINE"
CHOICES = "auto", "local", "spark"
_asked: ContextVar[str | None] = ContextVar("engine", default=None)


@contextmanager
def using_engine(name: str | None) -> Iterator[None]:
    """Run the jobs in this block on one engine, whatever the environment says."""
    token = _asked.set(name or _asked.get())
    try:
        yield
    finally:
        _asked.reset(token)


def asked_engine() -> str:
    name = (_asked.get() or os.environ.get(VARIABLE) or "auto").strip().lower()
    if name not in CHOICES:
        raise InputError(f'--engine and {VARIABLE} take auto, local or spark, not "{name}".')
    return name


def engine_name(spark_settings: Mapping[str, str]) -> str:
    """`auto` is Spark wherever the user has set Spark up, and local otherwise."""
    if (name := asked_engine()) != "auto":
        return name
    is_remote = bool(os.environ.get("SPARK_REMOTE"))
    has_spark = spark_settings or is_submitted() or is_remote or _has_callers_session()
    return "spark" if has_spark else "local"


def new_engine(scratch: Location, task: Task) -> Engine:
    if engine_name(task.spark) == "spark":
        from .spark import SparkEngine

        return SparkEngine(scratch, task.session_settings)
    from .local import LocalEngine

    return LocalEngine(scratch)


def start_if_submitted(spark_settings: Mapping[str, str]) -> None:
    """In cluster mode, YARN fails an application that does not soon start a Spark context."""
    if is_submitted():
        from .session import spark_session

        spark_session(spark_settings)


def sent_path(name: str) -> str:
    """Return the path of a file that spark-submit was given with `--files`, or else the name."""
    if not is_submitted() or Path(name).is_file():
        return name
    from .session import sent_file

    return str(sent_file(name) or name)


def _has_callers_session() -> bool:
    if "pyspark" not in sys.modules:
        return False
    from .session import has_callers_session

    return has_callers_session()
