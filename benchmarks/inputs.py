"""Inputs of other forms and shapes, and a fifth of the rows flagged, in a warm process."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from deltalake import write_deltalake
from pyarrow import csv, parquet

from nightscore import pipelines
from nightscore.pipelines import IngestOptions, Task

from .shapes import USUAL_CARDS, Shape
from .timing import race
from .warehouse import LARGE_DAY, Bench

ROWS, QUICK_ROWS = 1_000_000, None
WIDE_COLUMNS, WORDS_IN_A_TEXT = 3000, 12


def run(rows: int, runs: int, folder: Path) -> None:
    cards, warehouse = USUAL_CARDS.rows(0, rows), folder / "warehouse"
    csv.write_csv(cards, folder / "cards.csv")
    with pa.output_stream(folder / "cards.csv.gz") as packed:
        csv.write_csv(cards, packed)
    parquet.write_table(cards, folder / "cards.parquet", row_group_size=100_000)
    write_deltalake(folder / "cards.delta", cards)
    csv.write_csv(TEXTS.rows(0, rows), folder / "texts.csv")
    csv.write_csv(VERY_WIDE.rows(0, rows // 100), folder / "wide.csv")

    def ingest(task: Task, name: str) -> None:
        pipelines.ingest_files(task, [folder / name], warehouse)

    usual = USUAL_CARDS.task(folder)
    contenders = {
        f"ingest, {form}": partial(ingest, usual, f"cards.{form}")
        for form in ("csv", "csv.gz", "parquet", "delta")
    }
    contenders["ingest, four long texts"] = partial(ingest, TEXTS.task(folder), "texts.csv")
    contenders[f"ingest, {WIDE_COLUMNS:,} columns, 1% of the rows"] = partial(
        ingest, VERY_WIDE.task(folder), "wide.csv"
    )
    race(contenders, runs, before_each=lambda _: shutil.rmtree(warehouse, ignore_errors=True))

    bench = Bench.trained(USUAL_CARDS, folder)
    pipelines.train_model(USUAL_CARDS.task(folder, "decision.flag_rate=0.2"), folder)
    pipelines.ingest_files(usual, [folder / "cards.csv"], folder, IngestOptions(LARGE_DAY))
    contenders = {
        f"score, with reasons for {share}": partial(
            pipelines.score_batch, usual, folder, LARGE_DAY, version
        )
        for version, share in enumerate(("2%", "20%"), 1)
    }
    race(contenders, runs, before_each=lambda _: bench.emptied("scores"))


def texts(first: int, rows: int) -> pa.Table:
    random = np.random.default_rng(first)
    words = pa.array([f"{word:x}," for word in random.integers(0, 16**6, 5000)])
    offsets = np.arange(rows + 1) * WORDS_IN_A_TEXT

    def sentences() -> pa.Array:
        drawn = words.take(random.integers(0, len(words), offsets[-1]))
        return pa.compute.binary_join(pa.ListArray.from_arrays(offsets, drawn), " ")

    return pa.table({"id": np.arange(rows), **{f"t{n}": sentences() for n in range(1, 5)}})


def very_wide(first: int, rows: int) -> pa.Table:
    numbers = np.random.default_rng(first).normal(size=(WIDE_COLUMNS, rows)).round(4)
    return pa.table({"id": np.arange(rows), **{f"v{n}": v for n, v in enumerate(numbers, 1)}})


TEXTS = Shape("texts", "key: id\ncolumns: {id: integer, t1..t4: text}\n", texts)
VERY_WIDE = Shape(
    "very_wide", f"key: id\ncolumns: {{id: integer, v1..v{WIDE_COLUMNS}: number}}\n", very_wide
)
