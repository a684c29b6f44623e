"""Times contenders in turn, so that a busy spell of the machine falls on all of them."""

import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import median

NIGHTSCORE = Path(sys.executable).with_name("nightscore")


def race(contenders: Mapping[str, Callable[[], object]], runs: int) -> None:
    """Print each one's median and range. The first is ours; the others are compared with it."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(runs):
        for name, contender in contenders.items():
            started = time.perf_counter()
            contender()
            seconds[name].append(time.perf_counter() - started)
    ours = median(next(iter(seconds.values())))
    for name, times in seconds.items():
        spread = f"({min(times):.2f} to {max(times):.2f})"
        print(
            f"  {name:44}{median(times):8.2f} s  {spread:20}{median(times) / ours:5.2f}x",
            flush=True,
        )


def process(*command: object) -> str:
    """Run a whole process, start-up included, and return what it printed."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(result.stderr[-3000:])
    return result.stdout
