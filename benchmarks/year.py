"""A year of nights with no `maintain`, then late labels, training and queries against it."""

import shutil
import time
from datetime import timedelta
from functools import partial
from pathlib import Path
from statistics import median

from nightscore import pipelines
from nightscore.pipelines import IngestOptions

from .shapes import USUAL_CARDS
from .timing import NIGHTSCORE, process, race
from .warehouse import SMALL_DAY, Bench

ROWS, QUICK_ROWS = 10_000, None
NIGHTS, WEEK = 365, 7


def run(rows: int, runs: int, folder: Path) -> None:
    task, seconds = Bench.trained(USUAL_CARDS, folder).task, []
    days = [SMALL_DAY + timedelta(night) for night in range(NIGHTS)]
    for night, day in enumerate(days):
        files = USUAL_CARDS.write_csv(folder / "csv", rows, first=night * rows)
        started = time.perf_counter()
        pipelines.run_night(task, [files], folder, IngestOptions(day))
        seconds.append(time.perf_counter() - started)
        shutil.rmtree(files)
    first, last = median(seconds[:WEEK]), median(seconds[-WEEK:])
    print(f"  A night in a warm process: {first:.2f} s in the first week, {last:.2f} s in the last")

    outcomes = pipelines.query_frame(
        "SELECT id, batch_date, 1 - label AS is_fraud FROM cards.records WHERE source_row <= 30",
        folder,
    )
    outcomes.to_csv(labels := folder / "labels.csv", index=False)
    task_file, where = USUAL_CARDS.task_file(folder), ("--warehouse", folder)
    commands = {
        "status": ["status", task_file],
        f"ingest --labels, {len(outcomes):,} rows": [
            *("ingest", task_file, labels, "--labels", "--date", days[-1])
        ],
        "explain": ["explain", task_file, outcomes["id"][0], "--date", outcomes["batch_date"][0]],
        "sql, a sum of all scores": ["sql", "SELECT sum(flag) FROM cards.scores"],
        "report": ["report", task_file],
        "train": ["train", task_file],
        "maintain": ["maintain", task_file],
    }
    race(
        {name: partial(process, NIGHTSCORE, *words, *where) for name, words in commands.items()}, 1
    )
