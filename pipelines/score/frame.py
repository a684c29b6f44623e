"""Scores any Spark DataFrame."""

from pyspark.sql import DataFrame

from ...udfs.reasons import Reasons
from ...udfs.scoring import with_results
from ..engine.cluster import ready_executors
from ..errors import InputError, nearest
from ..task import Task
from ..warehouse.paths import Warehouse
from ..warehouse.registry import find_model, load_scorer
from ..warehouse.store import task_store


def score_frame(
    task: Task, records: DataFrame, warehouse: Warehouse = None, model_version: int | None = None
) -> DataFrame:
    """Add `probability`, `flag` and `reasons` to rows that are cleaned as `records` is."""
    store = task_store(task, warehouse)
    version = find_model(store, model_version).model_version
    ready_executors(records.sparkSession.sparkContext)
    scorer = load_scorer(store, version)
    present = {name.lower() for name in records.columns}
    needed = [
        feature.name
        for feature in (*scorer.inputs, *(scorer.random_draw.columns if scorer.random_draw else ()))
    ]
    if missing := [name for name in needed if name not in present]:
        advice = nearest(missing[0], present - set(needed))
        raise InputError(f'Column "{missing[0]}" is missing, and the model needs it. {advice}')
    return with_results(records, scorer, Reasons(task.reasons.count, task.reasons.words))
