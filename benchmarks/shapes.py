"""Generated tables: cards (30 columns), HMDA (99) and a wide, sparse one (230)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from nightscore.pipelines import Task, load_task
from nightscore.pipelines.task.columns import Column
from nightscore.pipelines.task.load import CONF

NUMBERS = [f"v{number}" for number in range(1, 25)]
CATEGORIES = {
    "channel": ["chip", "swipe", "tap", "web"],
    "country": ["DE", "FR", "GB", "NL", "US"],
    "sex": ["female", "male"],
}
BLOCK_ROWS = 100_000
FOREST = """
model:
  params: {n_estimators: 300, max_depth: 6, learning_rate: 0.1, early_stopping_rounds: 0, folds: 0}
decision: {flag_rate: 0.02}
"""
CARD_TASK = """
kind: fraud
label: is_fraud
key: id
amount: amount
columns:
  id: integer
  v1..v24: number
  amount: {type: number, min: 0}
  channel: {type: category, allowed: [chip, swipe, tap, web]}
  country: category
  sex: category
protected: {sex: male}
"""
# The model reads none of these columns, so that peers which lack them give the same scores.
USUAL_TASK = (
    CARD_TASK.replace(
        "  amount: {type: number, min: 0}\n",
        """  amount: {type: number, min: 0, bands: [10, 50, 200]}
  v1_per_amount: {type: number, sql: "try_divide(v1, amount)"}
  is_extreme: {type: boolean, sql: "greatest(abs(v2), abs(v3)) > 3"}
""",
    )
    + "features: {exclude: [amount_band, v1_per_amount, is_extreme]}\n"
)
NO_REASONS = "reasons: {count: 0}\n"
WIDE_TASK = """
label: churned
key: id
columns: {id: integer, v1..v190: number, c1..c38: category}
"""


@dataclass(frozen=True)
class Shape:
    name: str
    task_text: str
    rows: Callable[[int, int], pa.Table]  # from the first one's number, and how many

    def task_file(self, folder: Path) -> Path:
        (path := folder / f"{self.name}.yaml").write_text(self.task_text + FOREST)
        return path

    def task(self, folder: Path, *overrides: str) -> Task:
        return load_task(self.task_file(folder), overrides)

    def write_csv(self, folder: Path, rows: int, first: int = 0) -> Path:
        """As files of half a million rows."""
        folder.mkdir()
        plain, schema = csv.WriteOptions(quoting_style="none"), self.rows(0, 1).schema
        for start, stop in pairwise([*range(first, first + rows, 5 * BLOCK_ROWS), first + rows]):
            with csv.CSVWriter(folder / f"{start:010}.csv", schema, write_options=plain) as file:
                for at in range(start, stop, BLOCK_ROWS):
                    file.write(self.rows(at, min(BLOCK_ROWS, stop - at)))
        return folder


def cards(first: int, rows: int) -> pa.Table:
    random = np.random.default_rng(first)
    numbers, label = _numbers(random, NUMBERS, rows, missing=0.03)
    amount = random.lognormal(3.5, 1, rows).round(2)
    texts = {name: _drawn(random, values, rows) for name, values in CATEGORIES.items()}
    return pa.table(
        {"id": _keys(first, rows), **numbers, "amount": amount, **texts, "is_fraud": label}
    )


def wide(first: int, rows: int) -> pa.Table:
    random = np.random.default_rng(first)
    numbers, label = _numbers(random, [f"v{n}" for n in range(1, 191)], rows, missing=0.7)
    texts = {
        f"c{n}": _drawn(random, [*(f"k{at}" for at in range(n + 1)), None], rows)
        for n in range(1, 39)
    }
    return pa.table({"id": _keys(first, rows), **numbers, **texts, "churned": label})


def hmda(first: int, rows: int) -> pa.Table:
    random = np.random.default_rng(first)
    return pa.table({name: _drawn(random, cells, rows) for name, cells in _hmda_cells().items()})


def _keys(first: int, rows: int) -> np.ndarray:
    return np.arange(first, first + rows) * 2_654_435_761 % 2**32  # shuffled, and still distinct


def _numbers(
    random: np.random.Generator, names: list[str], rows: int, missing: float
) -> tuple[dict[str, pa.Array], np.ndarray]:
    """The columns, and a label that depends on fourteen of them."""
    numbers = random.normal(size=(len(names), rows)).round(6)
    log_odds = np.sin(2 * numbers[:12]).sum(axis=0) + numbers[12] * numbers[13] - 3
    gaps = random.random(numbers.shape, np.float32) < missing
    columns = {
        name: pa.array(values, mask=gap)
        for name, values, gap in zip(names, numbers, gaps, strict=True)
    }
    return columns, (random.logistic(size=rows) < log_odds).astype(np.int32)


def _drawn(random: np.random.Generator, values: list, rows: int) -> pa.Array:
    return pa.array(values, pa.string()).take(random.integers(0, len(values), rows))


@cache
def _hmda_cells() -> dict[str, list[str]]:
    random, columns = np.random.default_rng(0), load_task("hmda").columns
    return {
        name: _cells(name, column, random) for name, column in columns.items() if not column.sql
    }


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


CARDS = Shape("cards", CARD_TASK + NO_REASONS, cards)
USUAL_CARDS = Shape("cards", USUAL_TASK, cards)
SHAPES = (
    CARDS,
    Shape("hmda", (CONF / "hmda.yaml").read_text() + NO_REASONS, hmda),
    Shape("wide", WIDE_TASK + NO_REASONS, wide),
)
