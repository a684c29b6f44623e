"""Scores any Spark DataFrame."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from ...udfs.scorer import Scorer
from ...udfs.scorer_format import scorer_from_bytes
from ...udfs.scoring import decisions
from ..errors import InputError, nearest
from ..run import task_store
from ..session import ship_udfs
from ..task import Task
from ..warehouse.registry import find_model, scorer_bytes
from ..warehouse.store import Warehouse


def score_frame(
    task: Task, records: DataFrame, warehouse: Warehouse = None, model_version: int | None = None
) -> DataFrame:
    """Add `probability` and `flag` to rows that are cleaned as `records` is. Nothing is stored."""
    store = task_store(task, warehouse)
    version = find_model(store, model_version).model_version
    ship_udfs(records.sparkSession.sparkContext)
    return with_decisions(records, scorer_from_bytes(scorer_bytes(store, version)))


def with_decisions(records: DataFrame, scorer: Scorer) -> DataFrame:
    present = {name.lower() for name in records.columns}
    needed = [feature.name for feature in scorer.inputs]
    if missing := [name for name in needed if name not in present]:
        advice = nearest(missing[0], present - set(needed))
        raise InputError(f'Column "{missing[0]}" is missing, and the model needs it. {advice}')
    decided = records.withColumn("_decision", decisions(records.sparkSession, scorer))
    results = {name: F.col("_decision")[name] for name in ("probability", "flag")}
    return decided.withColumns(results).drop("_decision")
