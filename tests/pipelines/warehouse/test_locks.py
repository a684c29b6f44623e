import threading
import time

import pytest

from nightscore.pipelines import NightscoreError
from nightscore.pipelines.warehouse import locks
from nightscore.pipelines.warehouse.paths import warehouse_root

pytestmark = pytest.mark.slow


def lock():
    return warehouse_root("s3://inbox/warehouse") / "_work/loans.lock"


@pytest.fixture(autouse=True)
def short_leases(bucket, monkeypatch):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 2.0)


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
