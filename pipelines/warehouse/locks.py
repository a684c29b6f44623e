"""One run at a time writes to a task. A dead run's turn ends by itself."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from filelock import FileLock, Timeout

from ...udfs.location import Location
from ..errors import InputError, NightscoreError
from .paths import storage_options

log = logging.getLogger(__name__)
LEASE_SECONDS = 60.0
RENEWALS = 6  # in each lease


@contextmanager
def task_lock(lock: Location) -> Iterator[Callable[[], None]]:
    """Wait for the lock. What is yielded raises if the turn has since been lost."""
    if not lock.is_local:
        with Lease(lock).held() as confirm:
            yield confirm
        return
    # The operating system holds this one, so it ends with the process.
    try:
        lock.parent.make_folder()
        held = FileLock(lock.path).acquire(blocking=False)
    except Timeout:
        log.info("Waiting for another run to end")
        held = FileLock(lock.path).acquire()
    except OSError as error:
        raise _unwritable(error) from None
    with held:
        yield lambda: None


class Lease:
    """An object that is only ever written on condition that it is as it was last seen.

    Its holder keeps rewriting it, and empties it at the end. Another run takes it once it is empty,
    or has stood still for a whole lease by that run's own clock, so no two clocks need agree.
    """

    def __init__(self, lock: Location) -> None:
        from obstore.store import from_url

        options: Any = storage_options(lock)
        self.store: Any = from_url(lock.parent.uri, client_options=options)
        self.name, self.tag, self.writing = lock.name, None, threading.Lock()

    @contextmanager
    def held(self) -> Iterator[Callable[[], None]]:
        self._take()
        ended = threading.Event()

        def keep() -> None:
            while not ended.wait(LEASE_SECONDS / RENEWALS):
                with suppress(Exception):  # the next write finds out
                    self.confirm()

        (keeper := threading.Thread(target=keep, daemon=True)).start()
        try:
            yield self.confirm
        finally:
            ended.set()
            keeper.join()
            with suppress(Exception):  # it runs out anyway
                self._put(b"")

    def confirm(self) -> None:
        if not self._put(uuid.uuid4().bytes):
            raise NightscoreError(
                f"This run stalled for over {LEASE_SECONDS:.0f} s and another took its turn, so it "
                "stopped. Run it again."
            )

    def _take(self) -> None:
        from obstore.exceptions import BaseError

        since, is_first = time.monotonic(), True
        try:
            while True:
                tag, is_free = self._look()
                if tag != self.tag:
                    self.tag, since = tag, time.monotonic()
                is_free = is_free or time.monotonic() - since > LEASE_SECONDS
                if is_free and self._put(uuid.uuid4().bytes):
                    return
                if is_first:
                    log.info("Waiting for another run to end")
                is_first = False
                time.sleep(LEASE_SECONDS / RENEWALS / 10)
        except (BaseError, OSError) as error:
            raise _unwritable(error) from None

    def _look(self) -> tuple[str | None, bool]:
        try:
            found = self.store.head(self.name)
        except FileNotFoundError:
            return None, True
        return found["e_tag"], not found["size"]

    def _put(self, content: bytes) -> bool:
        from obstore.exceptions import AlreadyExistsError, PreconditionError

        with self.writing, suppress(AlreadyExistsError, PreconditionError):
            mode = {"e_tag": self.tag} if self.tag else "create"
            self.tag = self.store.put(self.name, content, mode=mode)["e_tag"]
            return True
        return False


def _unwritable(error: Exception) -> NightscoreError:
    return InputError(
        f"Cannot write to the warehouse ({str(error).splitlines()[0]}). See --warehouse."
    )
