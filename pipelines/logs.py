"""The log file that takes Spark's and Ivy's chatter, and every stack trace."""

import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from platformdirs import user_log_path

from .errors import InputError

KEPT_SECONDS = 30 * 86_400


def log_to_file(job: str) -> Path:
    """Send this process's log to a new file, which appears when the first line does."""
    folder = Path(os.environ.get("NIGHTSCORE_LOG_DIR") or user_log_path("nightscore"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Logs cannot be kept ({error}). Set NIGHTSCORE_LOG_DIR.") from None
    for old in folder.glob("nightscore-*.log"):
        if old.stat().st_mtime < time.time() - KEPT_SECONDS:
            old.unlink(missing_ok=True)
    stamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
    path = folder / f"nightscore-{stamp}-{job}-{os.getpid()}.log"
    handler = logging.FileHandler(path, encoding="utf-8", delay=True)
    handler.name = __name__
    logging.basicConfig(format="%(asctime)s %(name)s %(message)s", handlers=[handler], force=True)
    logging.captureWarnings(True)
    for own in "DataFrameQueryContextLogger", "SQLQueryContextLogger":
        logging.getLogger(own).disabled = True  # PySpark would print each error's stack trace
    return path


@contextmanager
def children_write_to_log() -> Iterator[None]:
    """A process started in here inherits the log file, if any, as its output and error streams."""
    with ExitStack() as restore:
        for handler in logging.root.handlers:
            if isinstance(handler, logging.FileHandler) and handler.name == __name__:
                log = restore.enter_context(Path(handler.baseFilename).open("ab"))
                sys.stdout.flush()
                for stream in 1, 2:
                    original = os.dup(stream)
                    restore.callback(os.close, original)
                    restore.callback(os.dup2, original, stream)
                    os.dup2(log.fileno(), stream)
        yield
