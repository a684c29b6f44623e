"""A generated card table of 30 columns: a key, 25 numbers, an amount, two categories, a label."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

NUMBERS = [f"v{number}" for number in range(1, 26)]
CATEGORIES = {"channel": ["chip", "swipe", "tap", "web"], "country": ["DE", "FR", "GB", "NL", "US"]}
MISSING_SHARE = 0.03
BLOCK_ROWS = 250_000
TASK = """
kind: fraud
label: is_fraud
key: id
amount: amount
columns:
  id: integer
  v1..v25: number
  amount: {type: number, min: 0}
  channel: {type: category, allowed: [chip, swipe, tap, web]}
  country: category
model:
  params: {n_estimators: 300, max_depth: 6, learning_rate: 0.1, early_stopping_rounds: 0}
reasons: {count: 0}
train: {max_rows: 200000}
"""


def cards(first: int, rows: int) -> pa.Table:
    random = np.random.default_rng(first)
    numbers = random.normal(size=(len(NUMBERS), rows)).round(6)
    log_odds = np.sin(2 * numbers[:12]).sum(axis=0) + numbers[12] * numbers[13] - 3
    return pa.table(
        {
            # Multiplying by an odd number shuffles the keys and keeps them distinct.
            "id": np.arange(first, first + rows) * 2_654_435_761 % 2**32,
            **{
                name: pa.array(values, mask=random.random(rows) < MISSING_SHARE)
                for name, values in zip(NUMBERS, numbers, strict=True)
            },
            "amount": random.lognormal(3.5, 1, rows).round(2),
            **{name: random.choice(values, rows) for name, values in CATEGORIES.items()},
            "is_fraud": (random.random(rows) < 1 / (1 + np.exp(-log_odds))).astype(np.int8),
        }
    )


def write_cards(folder: Path, rows: int, files: int) -> Path:
    folder.mkdir()
    plain = csv.WriteOptions(quoting_style="none")
    for number, ends in enumerate(pairwise(np.linspace(0, rows, files + 1, dtype=int))):
        with csv.CSVWriter(
            folder / f"{number:02}.csv", cards(0, 1).schema, write_options=plain
        ) as file:
            for first in range(*ends, BLOCK_ROWS):
                file.write(cards(first, min(BLOCK_ROWS, ends[1] - first)))
    return folder


def write_task(folder: Path) -> Path:
    (folder / "cards.yaml").write_text(TASK)
    return folder / "cards.yaml"
