"""The same rows as one file and as files of ten rows each, as whole processes."""

import shutil
from functools import partial
from pathlib import Path

from pyarrow import csv

from .shapes import USUAL_CARDS
from .timing import NIGHTSCORE, process, race

ROWS = QUICK_ROWS = 20_000
ROWS_PER_FILE = 10


def run(rows: int, runs: int, folder: Path) -> None:
    table, plain = USUAL_CARDS.rows(0, rows), csv.WriteOptions(quoting_style="none")
    for name, size in ("one", rows), ("many", ROWS_PER_FILE):
        (folder / name).mkdir()
        for first in range(0, rows, size):
            csv.write_csv(table.slice(first, size), folder / name / f"{first:08}.csv", plain)
    task, warehouse = USUAL_CARDS.task_file(folder), folder / "warehouse"
    ingest = partial(process, NIGHTSCORE, "ingest", task, "--warehouse", warehouse)
    contenders = {
        "nightscore ingest, one file": partial(ingest, folder / "one"),
        f"nightscore ingest, {rows // ROWS_PER_FILE:,} files": partial(ingest, folder / "many"),
    }
    race(contenders, runs, before_each=lambda _: shutil.rmtree(warehouse, ignore_errors=True))
