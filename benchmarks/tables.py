"""A night of a usual task from a Delta table of 60 dates, beside Polars, as whole processes."""

import shutil
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import pyarrow as pa
from deltalake import write_deltalake

from nightscore import pipelines

from .night import SCHEMA, SCRIPTS
from .shapes import BLOCK_ROWS, USUAL_CARDS
from .timing import NIGHTSCORE, process, race
from .warehouse import LARGE_DAY, SMALL_ROWS, Bench

ROWS, QUICK_ROWS = 10_000_000, None
DATES, LATE_DAYS = 60, 3
TONIGHT = LARGE_DAY + timedelta(DATES)


def run(rows: int, runs: int, folder: Path) -> None:
    """Our night also looks at three earlier dates again, which have not changed."""
    (before := folder / "before").mkdir()
    bench, source = Bench.trained(USUAL_CARDS, before), folder / "payments"
    for age in range(DATES - 1, 0, -1):
        _append(source, TONIGHT - timedelta(age), rows + age * SMALL_ROWS, SMALL_ROWS)
    _append(source, TONIGHT, 0, rows)
    setting = f"source={{table: {source}, date_column: day, late_days: {LATE_DAYS}}}"
    yesterday, task = TONIGHT - timedelta(1), USUAL_CARDS.task(before, setting)
    list(pipelines.run_nights(task, None, TONIGHT - timedelta(LATE_DAYS), yesterday, before))
    polars = partial(process, *SCRIPTS["Polars"], bench.model)
    polars(yesterday, source, SCHEMA, bench.table("Polars"))
    ours, theirs = Bench(USUAL_CARDS, folder / "ours"), folder / "theirs"

    def reset(contender: str) -> None:
        earlier, now = (
            (bench.table("Polars"), theirs) if contender == "Polars" else (before, ours.folder)
        )
        shutil.rmtree(now, ignore_errors=True)
        shutil.copytree(earlier, now)

    options = "--set", setting, "--date", TONIGHT, "--warehouse", ours.folder
    contenders = {
        "nightscore nightly": partial(
            process, NIGHTSCORE, "nightly", USUAL_CARDS.task_file(before), *options
        ),
        "Polars": partial(polars, TONIGHT, source, SCHEMA, theirs),
    }
    race(contenders, runs, before_each=reset)
    ours.require_same("scores", str(theirs / "scores"), TONIGHT)


def _append(table: Path, day: date, first: int, rows: int) -> None:
    def block(start: int) -> pa.RecordBatch:
        cards = USUAL_CARDS.rows(start, min(BLOCK_ROWS, first + rows - start))
        return cards.append_column("day", pa.repeat(day, len(cards))).to_batches()[0]

    blocks = map(block, range(first, first + rows, BLOCK_ROWS))
    reader = pa.RecordBatchReader.from_batches(block(first).schema, blocks)
    write_deltalake(table, reader, partition_by="day", mode="append")
