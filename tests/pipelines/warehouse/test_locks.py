import threading
import time

import pytest
from tables import task_of

from nightscore.pipelines import NightscoreError
from nightscore.pipelines.runs.run import running
from nightscore.pipelines.warehouse import locks
from nightscore.pipelines.warehouse.paths import warehouse_root


def lock():
    return warehouse_root("s3://inbox/warehouse") / "_work/loans.lock"


@pytest.fixture(autouse=True)
def short_leases(bucket, monkeypatch):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 2.0)


@pytest.mark.slow
def test_runs_take_turns_even_when_one_outlasts_a_lease():
    events = []

    def run(seconds):
        with locks.task_lock(lock()) as check:
            events.append("in")
            time.sleep(seconds)
            check()
            events.append("out")

    threads = [threading.Thread(target=run, args=(seconds,)) for seconds in (3, 0.1, 3)]
    for thread in threads:
        thread.start()
        time.sleep(0.2)
    for thread in threads:
        thread.join()
    assert events == ["in", "out"] * 3


def test_a_dead_runs_lease_ends_and_it_cannot_write_if_it_wakes():
    dead = locks.Lease(lock())
    dead._take()
    with locks.task_lock(lock()), pytest.raises(NightscoreError, match="another took its lock"):
        dead.check()


class LosesAnAnswer:
    """A store whose client sends a write again, because the answer to the first did not come."""

    def __init__(self, store):
        self.store = store

    def put(self, *arguments, **options):
        self.store.put(*arguments, **options)
        return self.store.put(*arguments, **options)

    def __getattr__(self, name):
        return getattr(self.store, name)


def test_a_retried_write_is_not_a_lost_lease():
    lease = locks.Lease(lock())
    lease.store = LosesAnAnswer(lease.store)
    with lease.held() as check:
        check()
        check()
    assert lock().size == 0  # it was released


def test_a_run_that_lost_its_lease_leaves_its_successors_files(monkeypatch):
    monkeypatch.setattr(locks, "RENEWALS", 0.2)  # so that the first run stalls
    stalled = running("first", task_of(), "s3://inbox/warehouse")
    stalled.__enter__()
    with running("second", task_of(), "s3://inbox/warehouse") as run:
        (run.engine.scratch / "file").create().close()
        with pytest.raises(NightscoreError, match="another took its lock"):
            stalled.__exit__(None, None, None)
        assert run.engine.scratch.listing()
