"""Scores any Spark DataFrame, through a pandas UDF."""

from functools import partial
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from ...udfs.encoding import Feature
from ...udfs.frame_cleaning import REJECT_REASON
from ...udfs.reasons import REASON, Reasons
from ...udfs.scorer import DECISION_DRAW, Scorer
from ...udfs.scoring import flat_results, flattened, result_schema
from ..engine.cluster import ready_executors
from ..engine.spark import broadcast
from ..errors import InputError, listed
from ..records.sampling import decision_draw_sql
from ..records.wording import task_reasons
from ..task import Task
from ..warehouse.migrations import comparable
from ..warehouse.paths import Warehouse
from ..warehouse.registry import ModelCard, find_model, load_scorer
from ..warehouse.store import task_store
from .raw_frames import GIVEN, as_records


def score_frame(
    task: Task, records: DataFrame, warehouse: Warehouse = None, model_version: int | None = None
) -> DataFrame:
    """Add `probability`, `flag`, `reasons` and `reject_reason` to rows, raw or from `records`."""
    store = task_store(task, warehouse)
    model = find_model(store, model_version)
    scorer = load_scorer(store, model.model_version)
    reasons = task_reasons(task, store, model.model_version, scorer)
    drawn_from = scorer.random_draw.columns if scorer.random_draw else ()
    needed = [feature.name for feature in (*scorer.inputs, *drawn_from)]
    if {*needed, "ingest_id"} <= {name.lower() for name in records.columns}:  # from `records`
        scored = with_results(records, scorer, reasons)
        return scored.withColumn(REJECT_REASON, F.lit(None).cast("string"))

    _require_definitions(task, model)
    scored = with_results(as_records(task, records, needed), scorer, reasons)
    results = [
        F.when(F.isnull(REJECT_REASON), F.col(name)).alias(name)
        for name in result_schema(scorer).names
    ]
    added = {*result_schema(scorer).names, REJECT_REASON}
    kept = (F.col(GIVEN)[name].alias(name) for name in records.columns if name.lower() not in added)
    return scored.select(*kept, *results, REJECT_REASON)


def _require_definitions(task: Task, model: ModelCard) -> None:
    now = task.definitions(name for name in model.definitions if name in task.stored_columns)
    if changed := [
        n for n, then in model.definitions.items() if comparable(now.get(n)) != comparable(then)
    ]:
        raise InputError(
            f"Model {model.model_version} learned from another definition of {listed(changed, 3)} "
            "than the task has. Give the task that it was trained with, or rows from `records`."
        )


def with_results(records: DataFrame, scorer: Scorer, reasons: Reasons) -> DataFrame:
    """Add the columns of `result_schema`, from those that the scorer names."""
    ready_executors(records.sparkSession)
    schema = result_schema(scorer)
    flat_schema = from_arrow_schema(flattened(schema.empty_table(), reasons.count).schema)
    score = partial(flat_results, broadcast(records.sparkSession, scorer), reasons)
    pandas_udf: Any = F.pandas_udf  # its declared overloads leave out a struct as input
    udf = pandas_udf(lambda batch: score(batch), flat_schema)
    inputs = [_as_input(feature, in_full=reasons.count > 0) for feature in scorer.inputs]
    if scorer.random_draw:
        inputs.append(F.expr(decision_draw_sql(scorer.random_draw)).alias(DECISION_DRAW))

    flat = F.col("_flat")
    slots = (
        F.struct(*(flat[f"{name}_{at}"].alias(name) for name in REASON.names))
        for at in range(reasons.count)
    )
    every_slot = F.array(*slots).cast(from_arrow_schema(schema)["reasons"].dataType)
    results = {name: flat[name] for name in schema.names}
    results["reasons"] = F.when(flat["reasons"] > 0, F.slice(every_slot, 1, flat["reasons"]))
    return records.withColumn("_flat", udf(F.struct(*inputs))).withColumns(results).drop("_flat")


def _as_input(feature: Feature, in_full: bool) -> Column:
    """Send a category as text, and a number as a float or, for a reason to show, as a double."""
    # As one text, since each step of a column expression is a call to the JVM.
    stored = f"cast(`{feature.name}` AS {feature.stored_as})"
    number = f"cast(cast({stored} AS double) AS {'double' if in_full else 'float'})"
    sent = number if feature.categories is None else f"cast({stored} AS string)"
    return F.expr(f"{sent} AS `{feature.name}`")
