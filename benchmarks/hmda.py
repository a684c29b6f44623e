"""One generated file the size of a national HMDA year, ingested once with a 4 GB driver."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from nightscore.pipelines import load_task
from nightscore.pipelines.task.columns import Column

from .timing import NIGHTSCORE, process, race

ROWS = 12_000_000
BLOCK_ROWS = 200_000


def run(rows: int, runs: int, folder: Path) -> None:
    path = write_hmda(folder / "national.csv", rows)

    def ingest() -> None:
        settings = "--set", "spark.driver.memory=4g", "--warehouse", folder, "--json"
        summary = json.loads(process(NIGHTSCORE, "ingest", "hmda", path, *settings))
        if summary["records"] != rows:
            raise SystemExit(f"Only {summary['records']:,} rows became records.")

    race({f"nightscore ingest, {path.stat().st_size / 1e9:.1f} GB": ingest}, runs=1)


def write_hmda(path: Path, rows: int) -> Path:
    columns = {name: column for name, column in load_task("hmda").columns.items() if not column.sql}
    random = np.random.default_rng(0)
    choices = {name: pa.array(_cells(name, column, random)) for name, column in columns.items()}
    schema = pa.schema(dict.fromkeys(columns, pa.string()))
    with csv.CSVWriter(path, schema, write_options=csv.WriteOptions(quoting_style="none")) as file:
        for first in range(0, rows, BLOCK_ROWS):
            size = min(BLOCK_ROWS, rows - first)
            drawn = [cells.take(random.integers(0, len(cells), size)) for cells in choices.values()]
            file.write(pa.table(drawn, schema=schema))
    return path


def _cells(name: str, column: Column, random: np.random.Generator) -> list[str]:
    """Cells to draw from, with the column's own sentinels among them."""
    if name[-2:] in ("_2", "_3", "_4", "_5"):  # slots that are seldom used
        return [column.allowed[0], *[""] * 19]
    if column.allowed:
        return [*column.allowed * 5, *column.missing]
    if column.type == "number":
        numbers = random.lognormal(4, 1, 5000).round(2).astype(str).tolist()
        return [*numbers, *["NA", *column.missing] * 500]
    if column.type == "text":
        digits = column.digits or 20
        return [f"{number:0{digits}}" for number in random.integers(1, 10**5 - 1, 5000)]
    return ["1", "3", "9"]
