"""CSV of 30 columns into Delta, as whole processes, with every check on."""

import shutil
import sys
from pathlib import Path

import polars

from .cards import write_cards, write_task
from .timing import NIGHTSCORE, process, race

ROWS = 10_000_000


def run(rows: int, runs: int, folder: Path) -> None:
    for files in 20, 1:
        source = write_cards(folder / "csv", rows, files)
        _compare(source, f"{files} file{'s' * (files > 1)}", runs, folder)
        shutil.rmtree(source)


def _compare(source: Path, shape: str, runs: int, folder: Path) -> None:
    task, tables, theirs = write_task(folder), folder / "cards", folder / "peer"

    def ours() -> None:
        shutil.rmtree(tables, ignore_errors=True)
        process(NIGHTSCORE, "ingest", task, source, "--warehouse", folder)

    def peer() -> None:
        shutil.rmtree(theirs, ignore_errors=True)
        process(sys.executable, "-m", "benchmarks.peers", "ingest", source, theirs)

    race(
        {f"nightscore ingest, {shape}": ours, f"spark.read.csv with a schema, {shape}": peer}, runs
    )
    first, second = (
        polars.scan_delta(str(path)).select("id", "v7", "amount", "country").sort("id").collect()
        for path in (tables / "records", theirs)
    )
    if not first.equals(second):
        raise SystemExit("The two tables differ.")
