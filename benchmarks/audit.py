"""An audit by lender of generated HMDA records and their scores, in a warm session."""

from collections.abc import Callable
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import xgboost
from fairlearn.metrics import MetricFrame, false_negative_rate, false_positive_rate, selection_rate
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from nightscore.pipelines import Task, audit_batch, import_model, load_task, score_batch
from nightscore.pipelines.engine.choice import using_engine
from nightscore.pipelines.engine.session import spark_session
from nightscore.pipelines.warehouse.store import task_store
from nightscore.pipelines.warehouse.tables import AUDITS

from .timing import race
from .warehouse import generate

ROWS, QUICK_ROWS, LENDERS = 12_000_000, None, 5000
FAIRLEARN_ROWS, RESAMPLES = 1_000_000, 3
SCORING = "decision.threshold=0.4", "reasons.count=0"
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
    task = load_task("hmda", ["audit.controls=[]", *SCORING])
    spark_session()
    joined = stored(task, folder / "national", rows)

    def group_by(*attributes: str) -> None:
        groups = joined().groupBy("lei", *attributes)
        assert groups.agg(F.count("*"), F.sum("flag"), F.sum("label")).toArrow().num_rows

    def ours(engine: str) -> None:
        with using_engine(engine):
            audit_batch(task, folder / "national", by=["lei"])

    group_by(*SHARES)  # Spark's first query compiles, and is not timed
    contenders = {
        "nightscore audit --by lei": lambda: ours("local"),
        "the same on the Spark engine": lambda: ours("spark"),
        "one groupBy of the join, by all four": lambda: group_by(*SHARES),
        "that groupBy by race alone": lambda: group_by("derived_race"),
    }
    race(contenders, runs)
    written = task_store(task, folder / "national").rows(AUDITS, columns=["count(*) AS n"])
    print(f"  The audit has {written[0]['n']:,} rows.")
    controlled = load_task("hmda", ["audit.controls=[income]", *SCORING])
    audit = partial(audit_batch, controlled, folder / "national")
    with using_engine("local"):
        race({"audit": audit, "audit --by lei": partial(audit, by=["lei"])}, 1, "with a control")
    print("  For one attribute and a million rows:")
    beside_fairlearn(folder / "million", min(rows, FAIRLEARN_ROWS))


def beside_fairlearn(warehouse: Path, rows: int) -> None:
    """It is handed its rows in memory, and gives three rates with intervals."""
    task = load_task("hmda", ["audit={}", "protected={derived_race: White}", *SCORING])
    frame = stored(task, warehouse, rows)().select("derived_race", "label", "flag").toPandas()
    rates = selection_rate, false_positive_rate, false_negative_rate
    frames = []

    def metric_frame() -> None:
        given = {
            "y_true": frame.label,
            "y_pred": frame.flag,
            "sensitive_features": frame.derived_race,
        }
        intervals = {"n_boot": RESAMPLES, "ci_quantiles": [0.025, 0.975]}
        frames.append(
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
    theirs = [1 - frames[0].by_group.selection_rate[row["group_name"]] for row in ours]
    np.testing.assert_allclose([row["value"] for row in ours], theirs)


def stored(task: Task, warehouse: Path, rows: int) -> Callable[[], DataFrame]:
    """Generate the columns that an audit reads, score them, and return the two tables' join."""
    slots = {
        name: pa.array(
            np.repeat(task.columns[name].allowed, np.round(1000 * np.array(shares)).astype(int))
        )
        for name, shares in SHARES.items()
    }
    lenders = pa.array([f"{number:020}" for number in range(LENDERS)])

    def applications(first: int, size: int) -> pa.Table:
        random = np.random.default_rng(first)
        lender = (LENDERS * random.random(size) ** 4).astype(int)  # a few take most applications
        groups = {
            name: pool.take(random.integers(0, len(pool), size)) for name, pool in slots.items()
        }
        income = random.random(size)
        label = (random.random(size) < income**3).astype(np.int32)
        outcome = {"action_taken": 1 + 2 * label.astype(np.int64), "label": label}
        return pa.table({"lei": lenders.take(lender), **groups, "income": income, **outcome})

    generate(task, warehouse, DAY, rows, applications)
    sample = applications(0, 10_000).to_pandas()
    data = xgboost.DMatrix(sample[["income"]], sample.label)
    xgboost.train({"objective": "binary:logistic"}, data).save_model(warehouse / "model.json")
    import_model(task, warehouse / "model.json", warehouse)
    score_batch(task, warehouse)
    reader = SparkSession.active().read.format("delta")
    records, scores = (str(warehouse / task.name / name) for name in ("records", "scores"))
    return lambda: reader.load(records).join(reader.load(scores), IDENTITY[::-1], "inner")
