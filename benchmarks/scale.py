"""Memory and time per row at a tenth of the size and at the whole, once; and training's memory."""

import time
from pathlib import Path

from .scoring import score_command
from .shapes import CARDS
from .timing import NIGHTSCORE, peak_memory
from .warehouse import LARGE_DAY, SMALL_DAY, SMALL_ROWS, Bench

ROWS, QUICK_ROWS = 100_000_000, None


def run(rows: int, runs: int, folder: Path) -> None:
    bench, fixed = Bench.trained(CARDS, folder), None
    for day, size in (SMALL_DAY, SMALL_ROWS), (LARGE_DAY, rows // 10), (LARGE_DAY, rows):
        bench.generate(day, size)
        command, started = score_command(bench, day), time.perf_counter()
        memory, seconds = peak_memory(*command), time.perf_counter() - started
        fixed = fixed or seconds
        cost = f", {1e6 * (seconds - fixed) / size:.2f} µs a row" * (size > SMALL_ROWS)
        print(f"  score, {size:,} rows: {seconds:.0f} s{cost}; {memory}", flush=True)
        if size == rows // 10:
            memory = peak_memory(
                NIGHTSCORE, "train", CARDS.task_file(folder), "--warehouse", folder
            )
            print(f"  train, {size:,} rows: {memory}", flush=True)
