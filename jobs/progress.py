"""Shows on standard error which stage a job has reached."""

import logging
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import typer


def printable(text: str) -> str:
    """Text from a file must not be able to move the cursor or recolour the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda control: repr(control[0])[1:-1], text)


class _Progress(logging.Handler):
    """Each stage as a line or, on a terminal, as one line that counts its tasks."""

    def __init__(self) -> None:
        super().__init__()
        self.stage, self.interrupted, self.started = "", "", time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "resumes", False):  # an aside has ended, such as the start of Spark
            self.stage = self.interrupted
            return
        self.stage, self.interrupted = printable(record.getMessage()), self.stage
        if not sys.stderr.isatty():
            typer.echo(f"{time.monotonic() - self.started:5.0f} s  {self.stage}", err=True)

    def __str__(self) -> str:
        # Each engine is asked only once a job has loaded it.
        modules = (
            sys.modules.get(f"nightscore.pipelines.engine.{n}") for n in ("session", "local")
        )
        counts = [getattr(module, "task_progress", lambda: (0, 0))() for module in modules]
        done, tasks = max(counts)
        counted = f", {done} of {tasks} tasks done" if tasks > 1 else ""
        line = f"{time.monotonic() - self.started:5.0f} s  {self.stage}{counted}"
        return line if self.stage else ""


@contextmanager
def showing_progress() -> Iterator[None]:
    stages, progress = logging.getLogger("nightscore"), _Progress()
    stages.setLevel(logging.INFO)
    stages.addHandler(progress)
    try:
        with _live_line(progress) if sys.stderr.isatty() else nullcontext():
            yield
    finally:
        stages.removeHandler(progress)


@contextmanager
def _live_line(progress: _Progress) -> Iterator[None]:
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    # A copy of the stream, because standard error points at the log while the JVM starts.
    with (
        os.fdopen(os.dup(sys.stderr.fileno()), "w") as terminal,
        Live(
            console=Console(file=terminal),
            get_renderable=lambda: Text(str(progress), no_wrap=True),
            refresh_per_second=2,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        ),
    ):
        yield
