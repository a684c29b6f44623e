"""The log file that takes Spark's and Ivy's chatter, and every stack trace.

An error may quote a cell, so every long number in it is masked.
"""

import logging
import os
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from platformdirs import user_log_path

from ...udfs.masking import masked
from ..errors import InputError

KEPT_SECONDS = 30 * 86_400


class _MaskingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return masked(super().format(record))


def log_to_file(job: str) -> Path:
    """Send this process's log to a new file, which appears when the first line does."""
    folder = _log_folder()
    for old in folder.glob("nightscore-*.log"):
        if old.stat().st_mtime < time.time() - KEPT_SECONDS:
            old.unlink(missing_ok=True)
    stamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
    path = folder / f"nightscore-{stamp}-{job}-{os.getpid()}.log"
    handler = logging.FileHandler(path, encoding="utf-8", delay=True)
    handler.name = __name__
    handler.setFormatter(_MaskingFormatter("%(asctime)s %(name)s %(message)s"))
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in "DataFrameQueryContextLogger", "SQLQueryContextLogger":
        logging.getLogger(name).disabled = True  # PySpark would print each error's stack trace
    return path


def _log_folder() -> Path:
    """On a cluster, the home folder may not be writable."""
    given = os.environ.get("NIGHTSCORE_LOG_DIR")
    with suppress(OSError):
        folder = Path(given or user_log_path("nightscore"))
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    if given:
        raise InputError(f"Logs cannot be kept in {given}. Correct NIGHTSCORE_LOG_DIR.")
    return Path(tempfile.mkdtemp(prefix="nightscore-"))


@contextmanager
def children_write_to_log() -> Iterator[None]:
    """A process started in here writes its output and its errors to the log file, if any."""
    with ExitStack() as restore:
        for handler in logging.root.handlers:
            if isinstance(handler, logging.FileHandler) and handler.name == __name__:
                reader, writer = os.pipe()
                restore.callback(os.close, writer)
                threading.Thread(
                    target=_copy_masked, args=(reader, handler.baseFilename), daemon=True
                ).start()
                sys.stdout.flush()
                for stream in 1, 2:
                    original = os.dup(stream)
                    restore.callback(os.close, original)
                    restore.callback(os.dup2, original, stream)
                    os.dup2(writer, stream)
        yield


def _copy_masked(pipe: int, log_file: str) -> None:
    with os.fdopen(pipe, encoding="utf-8", errors="replace") as lines:
        for line in lines:
            # On a full disk the pipe must still be emptied, or its writer would wait for ever.
            with suppress(OSError), Path(log_file).open("a", encoding="utf-8") as log:
                log.write(masked(line))
