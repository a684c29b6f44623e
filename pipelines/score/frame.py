"""Scores any Spark DataFrame, through a pandas UDF."""

from functools import partial
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from ...udfs.encoding import Feature
from ...udfs.frame_cleaning import REJECT_REASON
from ...udfs.reasons import REASON
from ...udfs.scorer import DECISION_DRAW
from ...udfs.scoring import POLICY_COLUMNS, Decider, flat_results, flattened, result_schema
from ..engine.cluster import ready_executors
from ..engine.spark import broadcast
from ..records.sampling import decision_draw_sql
from ..records.versions import ModelVersion, require_same_definitions
from ..task import Task
from ..warehouse.paths import Warehouse
from ..warehouse.store import task_store
from .raw_frames import GIVEN, as_records, with_rules


def score_frame(
    task: Task, records: DataFrame, warehouse: Warehouse = None, model_version: int | None = None
) -> DataFrame:
    """Add `probability`, `flag`, `reasons` and `reject_reason` to rows, raw or from `records`.

    It adds `rule`, `points` and `grade` where the model version has them.
    """
    version = ModelVersion.load(task_store(task, warehouse), model_version, task.reasons.count)
    if {*version.columns, "ingest_id"} <= {name.lower() for name in records.columns}:
        rows = records.withColumn(GIVEN, F.struct("*"))
        rows = rows.withColumn(REJECT_REASON, F.lit(None).cast("string"))
    else:
        require_same_definitions(task, version.card.definitions, f"Model {version.number}")
        rows = as_records(task, records, version.columns)
    scored = with_results(with_rules(rows, version.rules), version.decider)

    of_policy = version.task.score_columns
    added = [
        n
        for n in result_schema(version.decider.scorer).names
        if n in of_policy or n not in POLICY_COLUMNS
    ]
    kept = [
        F.col(GIVEN)[name].alias(f"record_{name}" if name.lower() in of_policy else name)
        for name in records.columns
        if name.lower() in of_policy or name.lower() not in (*added, REJECT_REASON)
    ]
    results = (F.when(F.isnull(REJECT_REASON), F.col(name)).alias(name) for name in added)
    return scored.select(*kept, *results, REJECT_REASON)


def with_results(records: DataFrame, decider: Decider) -> DataFrame:
    """Add the columns of `result_schema`, from those that the scorer names and any rules'."""
    scorer, reasons = decider.scorer, decider.policy.reasons
    ready_executors(records.sparkSession)
    schema = result_schema(scorer)
    flat_schema = from_arrow_schema(flattened(schema.empty_table(), reasons.count).schema)
    score = partial(flat_results, broadcast(records.sparkSession, scorer), decider.policy)
    pandas_udf: Any = F.pandas_udf  # its declared overloads leave out a struct as input
    udf = pandas_udf(lambda batch: score(batch), flat_schema)
    inputs = [
        _as_input(feature, in_full=bool(reasons.count or feature.cuts)) for feature in scorer.inputs
    ]
    if scorer.random_draw:
        inputs.append(F.expr(decision_draw_sql(scorer.random_draw)).alias(DECISION_DRAW))
    inputs += [F.col(name) for name in decider.computed if name != DECISION_DRAW]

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
