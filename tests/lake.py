"""An issuer's Delta tables for tests: payments by day, and chargebacks that come later."""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from deltalake import write_deltalake
from pyarrow import parquet
from tables import saved

from nightscore.pipelines import load_task
from nightscore.pipelines.records.batches import today

KEY = "a key that is long enough"
TASK = """
kind: fraud
source: {table: FOLDER/payments, date_column: day, late_days: 2}
label:
  {column: fraud, table: FOLDER/chargebacks, known_on: reported, adverse_only: true,
   matures_after_days: 4, known_after_days: 1}
key: id
entity: card
time: time
amount: amount
columns:
  id: integer
  time: timestamp
  card: {type: text, token: true}
  shop: text
  amount: {type: number, min: 0}
  sex: category
protected: {sex: male}
history: {card: {count: 2d, sum: 2d}, shop: {adverse_rate: 1d}}
queue: {size: 5, quiet_days: 1}
decision: {threshold: 0.3}
model: {params: {n_estimators: 15, learning_rate: 0.3, max_depth: 3, folds: 0}}
"""
FIRST_ID = 7_100_000_000


def night(number):
    """The thirtieth night was yesterday."""
    return today() - timedelta(31 - number)


def card(number):
    return f"45320151{number:08}"


def payments(number, rows=120, first=0):
    random = np.random.default_rng([number, first])
    holder = random.integers(0, 60, rows)
    seconds = pd.to_timedelta(random.integers(0, 86_400 * 10**6, rows), "us")
    return pd.DataFrame(
        {
            "id": FIRST_ID + 1000 * number + first + np.arange(rows),
            "time": (pd.Timestamp(night(number), tz="UTC") + seconds).as_unit("us"),
            "card": [card(n) for n in holder],
            "shop": random.choice(list("xyz"), rows),
            "amount": random.lognormal(3, 1, rows),
            "sex": np.where(holder % 2, "male", "female"),
            "day": night(number),
        }
    )


def chargebacks(paid):
    is_fraud = (paid.amount > 50) ^ (paid.id % 23 == 0)
    reported = [day + timedelta(1 + id % 3) for day, id in zip(paid.day, paid.id, strict=True)]
    return pd.DataFrame({"id": paid.id, "fraud": 1, "reported": reported})[is_fraud]


@dataclass
class Lake:
    folder: Path

    @classmethod
    def of(cls, folder, nights, partition_by="day"):
        lake, paid = cls(folder), pd.concat(map(payments, range(1, nights + 1)))
        lake.add("payments", paid, partition_by=partition_by)
        lake.add("chargebacks", chargebacks(paid))
        saved(TASK.replace("FOLDER", str(folder)), lake.task_file)
        return lake

    @property
    def task_file(self):
        return self.folder / "cards.yaml"

    def task(self, *overrides):
        return load_task(self.task_file, overrides)

    def add(self, name, rows, **options):
        rows = pa.Table.from_pandas(rows, preserve_index=False)
        write_deltalake(self.folder / name, rows, **{"mode": "append", **options})


def everything_in(warehouse):
    """All that any file there says, as one text."""
    texts = []
    for path in filter(Path.is_file, warehouse.rglob("*")):
        if path.suffix == ".parquet":
            rows = parquet.ParquetFile(path).read()
            texts.append(
                str(rows.drop_columns({"scorer", "booster"} & {*rows.schema.names}).to_pydict())
            )
        else:
            texts.append(path.read_text("latin-1"))
    return "\n".join(texts)
