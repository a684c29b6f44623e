"""A night's history features over 30 such nights, beside range windows, in a warm process."""

import shutil
from datetime import date, timedelta
from functools import partial
from itertools import count
from pathlib import Path

import duckdb
import numpy as np
import polars
import pyarrow as pa
from deltalake import DeltaTable, write_deltalake
from pyarrow import csv
from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as F

from nightscore import pipelines
from nightscore.pipelines import IngestOptions, Task
from nightscore.pipelines.engine.choice import using_engine
from nightscore.pipelines.engine.session import spark_session

from . import peers
from .timing import race
from .warehouse import generate

ROWS, QUICK_ROWS = 1_000_000, None
TONIGHT, DAY = date(2026, 3, 1), 86_400
TASK = """
key: id
time: time
amount: amount
columns: {id: integer, time: timestamp, card: text, merchant: text, amount: number}
history:
  card: {count: [1d, 7d, 30d], mean: [1d, 7d, 30d]}
  merchant: {count: [1d, 7d, 30d], mean: [1d, 7d, 30d]}
"""


def run(rows: int, runs: int, folder: Path) -> None:
    (folder / "payments.yaml").write_text(TASK)
    task, night = pipelines.load_task(folder / "payments.yaml"), folder / "night.csv"

    def store(ages: range, busiest: float = 0) -> None:
        csv.write_csv(payments(TONIGHT, rows, busiest, 0, rows).drop_columns("label"), night)
        for day in (TONIGHT - timedelta(age) for age in ages):
            times = {
                "first_time": 10**6 * _start(day),
                "last_time": 10**6 * (_start(day) + DAY - 1),
            }
            generate(task, folder, day, rows, partial(payments, day, rows, busiest), **times)

    calls = count(1)

    def ours(engine: str = "local") -> None:
        with night.open("a") as text:
            text.write("\n" * 2 ** next(calls))  # or the file would be known, and nothing done
        with using_engine(engine):
            pipelines.ingest_files(task, [night], folder, IngestOptions(TONIGHT, replace=True))

    spark = spark_session()
    store(range(1, 31))
    contenders = {
        "nightscore ingest": ours,
        "nightscore ingest --engine spark": partial(ours, "spark"),
        "Spark's range windows": partial(_windows, spark, task, folder),
        "DuckDB's range windows": partial(_duckdb_windows, task, folder),
    }
    race(contenders, runs)
    stored, *of_peers = (
        polars.scan_delta(str(folder / name))
        .filter(batch_date=TONIGHT)
        .sort("id")
        .select(*task.history_columns)
        .collect()
        for name in ("payments/records", "peer", "duckdb")
    )
    for of_peer in of_peers:
        np.testing.assert_allclose(stored.to_numpy(), of_peer.to_numpy(), rtol=1e-9)
    store(range(31, 61))
    race({"nightscore ingest, 60 nights stored": ours}, 1)
    store(range(1, 31), busiest=0.1)
    race({"the same, one merchant with a tenth": ours}, 1)


def payments(day: date, nightly: int, busiest: float, first: int, rows: int) -> pa.Table:
    """A card pays once a day, and a merchant is paid ten times, or else the `busiest` share."""
    random = np.random.default_rng([day.toordinal(), first])
    seconds = _start(day) + random.integers(0, DAY, rows)
    merchant = random.integers(0, nightly // 10, rows) * (random.random(rows) >= busiest)
    return pa.table(
        {
            "id": np.arange(first, first + rows),
            "time": pa.array(10**6 * seconds, pa.timestamp("us", "UTC")),
            "card": pa.array(10**15 + random.integers(0, nightly, rows)).cast("string"),
            "merchant": pa.array(merchant).cast("string"),
            "amount": random.lognormal(3.5, 1, rows).round(2),
            "label": pa.nulls(rows, pa.int32()),
        }
    )


def _start(day: date) -> int:
    return (day - date(1970, 1, 1)).days * DAY


def _windows(spark: SparkSession, task: Task, folder: Path) -> None:
    schema = "id bigint, time timestamp, card string, merchant string, amount double"
    night = spark.read.csv(str(folder / "night.csv"), schema, header=True).withColumn(
        "batch_date", F.lit(TONIGHT)
    )
    past = spark.read.format("delta").load(str(folder / "payments/records")).select(night.columns)
    rows = past.where(
        F.col("batch_date").between(TONIGHT - timedelta(30), TONIGHT - timedelta(1))
    ).union(night)
    features = {
        name: (F.count if column.measure == "count" else F.avg)("amount").over(
            Window.partitionBy(column.entity).orderBy("second").rangeBetween(1 - column.seconds, 0)
        )
        for name, column in task.history_columns.items()
    }
    result = rows.withColumn("second", F.unix_seconds("time")).withColumns(features)
    shutil.rmtree(folder / "peer", ignore_errors=True)
    peers.write(result.where(F.col("batch_date") == TONIGHT), str(folder / "peer"), TONIGHT)


def _duckdb_windows(task: Task, folder: Path) -> None:
    """Of the past, it takes only the rows of tonight's entities."""
    earlier = [
        ("batch_date", ">=", str(TONIGHT - timedelta(30))),
        ("batch_date", "<", str(TONIGHT)),
    ]
    files = DeltaTable(folder / "payments/records").file_uris(earlier)
    with duckdb.connect() as engine:
        texts = {"card": "VARCHAR", "merchant": "VARCHAR"}
        engine.read_csv(str(folder / "night.csv"), dtype=texts).create("night")
        engine.read_parquet(files).create_view("past")
        for entity in task.history:
            features = (
                f"{'count' if column.measure == 'count' else 'avg'}(amount) OVER (PARTITION BY "
                f"{entity} ORDER BY second RANGE {column.seconds - 1} PRECEDING) AS {name}"
                for name, column in task.history_columns.items()
                if column.entity == entity
            )
            used = f"{entity}, epoch_ms(time) // 1000 AS second, amount"
            engine.execute(
                f"CREATE TABLE of_{entity} AS SELECT id, {', '.join(features)} FROM (SELECT id, "
                f"{used} FROM night UNION ALL SELECT NULL, {used} FROM past WHERE {entity} IN "
                f"(SELECT {entity} FROM night)) QUALIFY id IS NOT NULL"
            )
        joins = " ".join(f"JOIN of_{entity} USING (id)" for entity in task.history)
        rows = engine.sql(f"SELECT *, DATE '{TONIGHT}' AS batch_date FROM night {joins}")
        engine.execute("SET TimeZone = 'UTC'")
        write_deltalake(
            folder / "duckdb", rows.to_arrow_table(), partition_by=["batch_date"], mode="overwrite"
        )
