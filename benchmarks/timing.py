"""Times contenders in turn, so that a busy spell of the machine falls on all of them."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

NIGHTSCORE = Path(sys.executable).with_name("nightscore")
PEER = sys.executable, "-m", "benchmarks.peers"
Seconds = dict[str, float]


def race(
    contenders: Mapping[str, Callable[[], object]],
    runs: int,
    title: str = "",
    before_each: Callable[[str], object] = lambda name: None,
) -> Seconds:
    """Print each one's median and range. The first is ours; the others are compared with it."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(runs):
        for name, contender in contenders.items():
            before_each(name)
            os.sync()  # so that none waits for the disk on another's behalf
            started = time.perf_counter()
            contender()
            seconds[name].append(time.perf_counter() - started)
    medians = {name: median(times) for name, times in seconds.items()}
    ours = next(iter(medians.values()))
    if title:
        print(f" {title}")
    for name, times in seconds.items():
        spread = f"({min(times):.2f} to {max(times):.2f})"
        print(
            f"  {name:44}{medians[name]:8.2f} s  {spread:20}{medians[name] / ours:6.2f}x",
            flush=True,
        )
    return medians


def per_row(small: Seconds, large: Seconds, more_rows: int) -> None:
    costs = {name: 1e6 * (large[name] - small[name]) / more_rows for name in large}
    print(" per row, from the difference")
    for name, cost in costs.items():
        print(f"  {name:44}{cost:8.2f} µs {cost / next(iter(costs.values())):26.2f}x", flush=True)


def process(*command: object) -> str:
    """Run a whole process, start-up included, and return what it printed."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(result.stderr[-3000:])
    return result.stdout


def peak_memory(*command: object) -> str:
    """Run a command, and say how large its Python, its JVM and its largest worker became."""
    peaks = dict.fromkeys(("driver's Python", "JVM", "largest worker"), 0)
    with psutil.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as driver:
        while driver.poll() is None:
            with suppress(psutil.Error):  # a child may end between two looks
                for member in driver, *driver.children(recursive=True):
                    kind = (
                        "driver's Python"
                        if member is driver
                        else "JVM"
                        if member.name() == "java"
                        else "largest worker"
                    )
                    peaks[kind] = max(peaks[kind], member.memory_info().rss)
            time.sleep(0.2)
    if driver.returncode:
        raise SystemExit(f"{command} failed.")
    return ", ".join(f"{kind} {size / 1e9:.2f} GB" for kind, size in peaks.items())
