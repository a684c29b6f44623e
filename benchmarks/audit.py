"""An audit by lender of generated HMDA records and their scores, in a warm session."""

from collections.abc import Callable
from datetime import UTC, date, datetime
from json import dumps
from pathlib import Path

import numpy as np
from fairlearn.metrics import MetricFrame, false_negative_rate, false_positive_rate, selection_rate
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from nightscore.pipelines import Task, audit_batch, load_task
from nightscore.pipelines.run import running, task_store
from nightscore.pipelines.session import spark_session
from nightscore.pipelines.task.schema import KEY
from nightscore.pipelines.warehouse import large
from nightscore.pipelines.warehouse.tables import AUDITS, INGESTS, RECORDS, SCORES

from .timing import race

ROWS, LENDERS = 12_000_000, 5000
FAIRLEARN_ROWS, RESAMPLES = 1_000_000, 3
DAY = date(2026, 1, 1)
IDENTITY = ["batch_date", "ingest_id", "source_file", "source_row"]
# Near each group's share of a national year.
SHARES = {
    "derived_race": (0.63, 0.08, 0.06, 0.008, 0.002, 0.003, 0.02, 0.196, 0.001),
    "derived_ethnicity": (0.68, 0.1, 0.025, 0.194, 0.001),
    "derived_sex": (0.33, 0.22, 0.33, 0.12),
    "applicant_age_above_62": (0.2, 0.8),
}


def run(rows: int, runs: int, folder: Path) -> None:
    task = load_task("hmda", ["audit.controls=[]"])
    with spark_session():
        joined = stored(task, folder / "national", rows)

        def group_by(*attributes: str) -> None:
            groups = joined().groupBy("lei", *attributes)
            assert groups.agg(F.count("*"), F.sum("flag"), F.sum("label")).toArrow().num_rows

        contenders = {
            "nightscore audit --by lei": lambda: audit_batch(task, folder / "national", by=["lei"]),
            "one groupBy of the join, by all four": lambda: group_by(*SHARES),
            "the same by race alone": lambda: group_by("derived_race"),
        }
        race(contenders, runs)
        written = task_store(task, folder / "national").rows(AUDITS, columns=["count(*) AS n"])
        print(f"  The audit has {written[0]['n']:,} rows. For one attribute and a million rows:")
        beside_fairlearn(folder / "million", min(rows, FAIRLEARN_ROWS))


def beside_fairlearn(warehouse: Path, rows: int) -> None:
    """It is handed its rows in memory, and gives three rates with intervals."""
    task = load_task("hmda", ["audit={}", "protected={derived_race: White}"])
    frame = stored(task, warehouse, rows)().select("derived_race", "label", "flag").toPandas()
    rates = selection_rate, false_positive_rate, false_negative_rate
    found = []

    def metric_frame() -> None:
        given = {
            "y_true": frame.label,
            "y_pred": frame.flag,
            "sensitive_features": frame.derived_race,
        }
        intervals = {"n_boot": RESAMPLES, "ci_quantiles": [0.025, 0.975]}
        found.append(
            MetricFrame(metrics={rate.__name__: rate for rate in rates}, **given, **intervals)
        )

    contenders = {
        "nightscore audit": lambda: audit_batch(task, warehouse),
        f"fairlearn's MetricFrame, {RESAMPLES} resamples": metric_frame,
    }
    race(contenders, runs=1)
    ours = task_store(task, warehouse).rows(
        AUDITS, "metric = 'favourable_rate' AND subject = 'model'"
    )
    theirs = [1 - found[0].by_group.selection_rate[row["group_name"]] for row in ours]
    np.testing.assert_allclose([row["value"] for row in ours], theirs)


def stored(task: Task, warehouse: Path, rows: int) -> Callable[[], DataFrame]:
    """Write the columns that an audit reads straight into Delta, and return their join."""
    with running("benchmark", task, warehouse) as job:
        spark, store = job.spark, job.store
        lender = F.floor(LENDERS * F.pow(F.rand(0), 4))  # a few take most applications
        made = spark.range(rows).select(
            *(
                F.lit(value).alias(name)
                for name, value in zip(IDENTITY, (DAY, "a", "lar.csv"), strict=False)
            ),
            F.col("id").alias("source_row"),
            F.lpad(lender.cast("string"), 20, "0").alias("lei"),
            *(_group(task, name, seed) for seed, name in enumerate(SHARES, 1)),
            F.pow(F.rand(8), 3).alias("probability"),
        )
        label = (F.rand(9) < F.col("probability")).cast("int").alias("label")
        large.replace(store, RECORDS, made.select(*IDENTITY, "lei", *SHARES, label), None)
        stamps = {"seen_in_training": F.lit(False), "model_version": F.lit(1), "run_id": F.lit("b")}
        scores = made.select(
            *IDENTITY, "probability", (F.col("probability") > 0.4).cast("int").alias("flag")
        )
        large.replace(store, SCORES, scores.withColumns(stamps), None)
        definitions = dumps(task.definitions([*task.stored_columns, "label", KEY]))
        logged = {
            "batch_date": DAY,
            "ingest_id": "a",
            "content": "records",
            "definitions": definitions,
        }
        store.write(INGESTS, [logged | {"ingested_at": datetime.now(UTC)}])
    return lambda: large.read(spark, store, RECORDS).join(
        large.read(spark, store, SCORES), IDENTITY[::-1], "inner"
    )


def _group(task: Task, name: str, seed: int) -> Column:
    slots = np.repeat(
        task.columns[name].allowed, np.round(1000 * np.array(SHARES[name])).astype(int)
    )
    return F.lit(slots.tolist())[F.floor(len(slots) * F.rand(seed)).cast("int")].alias(name)
