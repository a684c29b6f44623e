"""A new month of a monthly book, after 25 months and after all of them, as whole processes."""

import shutil
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from nightscore import pipelines
from nightscore.pipelines import IngestOptions

from .timing import NIGHTSCORE, process, race

ROWS, QUICK_ROWS = 10_000_000, None
MONTHS, FEW_MONTHS, HORIZON = 100, 25, 12
TASK = """
key: account
entity: account
time: month
label: {event: days_late >= 90, within: 12mo}
columns: {account: integer, month: date, days_late: integer, balance: number}
history:
  account: {max: {days_late: [6mo, 12mo]}, lag: {days_late: [1mo, 2mo]}, mean: {balance: 6mo}}
model: scorecard
train: {max_rows: 100000}
"""


def run(rows: int, runs: int, folder: Path) -> None:
    """The night scores the new month, and measures the one whose horizon it completes."""
    (task_file := folder / "book.yaml").write_text(TASK)
    task, (*past, new) = pipelines.load_task(task_file), _months(folder, rows // MONTHS)
    for count in MONTHS, FEW_MONTHS:
        warehouse = folder / f"after {count} months"
        pipelines.ingest_files(task, past[-count:], warehouse, IngestOptions(by_time="month"))
        if count == MONTHS:
            pipelines.train_model(task, warehouse)
            pipelines.export_model(task, folder / "model.zip", warehouse)
        else:
            pipelines.import_model(task, folder / "model.zip", warehouse)
        pipelines.score_batch(task, warehouse, date.fromisoformat(past[-HORIZON].stem))

    def reset(contender: str) -> None:
        shutil.rmtree(folder / "tonight", ignore_errors=True)
        shutil.copytree(folder / contender, folder / "tonight")

    options = "--date", new.stem, "--warehouse", folder / "tonight"
    night = partial(process, NIGHTSCORE, "nightly", task_file, new, *options)
    race({f"after {count} months": night for count in (FEW_MONTHS, MONTHS)}, runs, "", reset)


def _months(folder: Path, accounts: int) -> list[Path]:
    random, late, files = np.random.default_rng(0), np.zeros(accounts, int), []
    for month in np.datetime64("2016-01") + np.arange(MONTHS + 1):
        late = np.where(random.random(accounts) < np.where(late, 0.4, 0.03), late + 30, 0)
        snapshots = {
            "account": np.arange(accounts),
            "month": np.full(accounts, month, "datetime64[D]"),
            "days_late": late,
            "balance": random.lognormal(7, 1, accounts).round(2),
        }
        files.append(folder / f"{month}-01.parquet")
        parquet.write_table(pa.table(snapshots), files[-1])
    return files
