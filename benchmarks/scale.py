"""Memory and time of a usual night, at a tenth of the size and at the whole, once."""

import shutil
import time
from pathlib import Path

from .shapes import USUAL_CARDS
from .timing import NIGHTSCORE, peak_memory
from .warehouse import LARGE_DAY, Bench

ROWS, QUICK_ROWS = 100_000_000, None


def run(rows: int, runs: int, folder: Path) -> None:
    (before := folder / "before").mkdir()
    Bench.trained(USUAL_CARDS, before)
    task, tonight = USUAL_CARDS.task_file(before), folder / "tonight"

    def measure(title: str, *command: object) -> None:
        started, memory = (
            time.perf_counter(),
            peak_memory(NIGHTSCORE, *command, "--warehouse", tonight),
        )
        print(f"  {title}: {time.perf_counter() - started:.0f} s; {memory}", flush=True)

    for size in rows // 10, rows:
        files = USUAL_CARDS.write_csv(folder / "csv", size)
        for engine in "local", "spark":
            shutil.rmtree(tonight, ignore_errors=True)
            shutil.copytree(before, tonight)
            options = "--date", LARGE_DAY, "--engine", engine
            measure(f"nightly, {size:,} rows, {engine}", "nightly", task, files, *options)
        shutil.rmtree(files)
        if size < rows:
            measure(f"train, {size:,} rows", "train", task)
