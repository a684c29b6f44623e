"""One run at a time writes to a task. A dead run's lock ends by itself."""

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
    """Wait for the lock. The function that is yielded raises if it has since been lost."""
    if not lock.is_local:
        with Lease(lock).held() as check:
            yield check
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
    or has stood still for a whole lease by that run's clock, so no two clocks need agree.
    """

    def __init__(self, lock: Location) -> None:
        from obstore.store import from_url

        options: Any = storage_options(lock)
        self.store: Any = from_url(lock.parent.uri, client_options=options)
        self.name, self.tag, self.writing = lock.name, None, threading.Lock()
        self.holder = uuid.uuid4().bytes

    @contextmanager
    def held(self) -> Iterator[Callable[[], None]]:
        self._take()
        ended = threading.Event()

        def keep() -> None:
            while not ended.wait(LEASE_SECONDS / RENEWALS):
                with suppress(Exception):  # the next write finds out
                    self.check()

        (keeper := threading.Thread(target=keep, daemon=True)).start()
        try:
            yield self.check
        finally:
            ended.set()
            keeper.join()
            with suppress(Exception):  # it runs out anyway
                self._put(b"")

    def check(self) -> None:
        if not self._renew():
            raise NightscoreError(
                f"This run stalled for over {LEASE_SECONDS:.0f} s and another took its lock, so it "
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
                if is_free and self._renew():
                    return
                if is_first:
                    log.info("Waiting for another run to end")
                is_first = False
                time.sleep(LEASE_SECONDS / RENEWALS / 10)
        except (BaseError, OSError) as error:
            raise _unwritable(error) from None

    def _look(self) -> tuple[str | None, bool]:
        try:
            head = self.store.head(self.name)
        except FileNotFoundError:
            return None, True
        return head["e_tag"], not head["size"]

    def _renew(self) -> bool:
        """Write new content, so that the object's tag changes."""
        return self._put(self.holder + uuid.uuid4().bytes)

    def _put(self, content: bytes) -> bool:
        """Write, unless another run has.

        A write whose answer is lost is sent again and refused, though it was made. So after a
        refusal, the object itself tells whose it is.
        """
        from obstore.exceptions import AlreadyExistsError, PreconditionError

        with self.writing:
            while True:
                with suppress(AlreadyExistsError, PreconditionError):
                    mode = {"e_tag": self.tag} if self.tag else "create"
                    self.tag = self.store.put(self.name, content, mode=mode)["e_tag"]
                    return True
                stored = self.store.get(self.name)
                tag, written = stored.meta["e_tag"], bytes(stored.bytes())
                if not written.startswith(self.holder):
                    return False
                self.tag = tag
                if written == content:
                    return True


def _unwritable(error: Exception) -> NightscoreError:
    return InputError(
        f"Cannot write to the warehouse ({str(error).splitlines()[0]}). See --warehouse."
    )
