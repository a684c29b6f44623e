"""The pandas UDF that feeds a scorer."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from .arrow import pc
from .decisions import RandomDraw
from .encoding import Feature
from .models.network import Autoencoder
from .reasons import REASON, Reasons
from .scorer import DECISION_DRAW, Scorer


def feature_columns(features: Iterable[Feature], in_full: bool = False) -> list[Column]:
    """Each feature as a float or a string, so that no batch's nulls can change its pandas type.

    Models read floats. Only a reason shows a number `in_full`, as a double.
    """

    def as_sent(feature: Feature) -> Column:
        # As one text, since each step of a column expression is a call to the JVM.
        stored = f"cast(`{feature.name}` AS {feature.stored_as})"
        number = f"cast(cast({stored} AS double) AS {'double' if in_full else 'float'})"
        sent = number if feature.categories is None else f"cast({stored} AS string)"
        return F.expr(f"{sent} AS `{feature.name}`")

    # Where two models read one column in both ways, its text serves them both.
    by_name = {}
    for feature in features:
        if feature.categories is not None or feature.name not in by_name:
            by_name[feature.name] = as_sent(feature)
    return list(by_name.values())


def uniform_sql(purpose: str, seed: int, expressions: Sequence[str]) -> str:
    """SQL for a number in [0, 1) that depends only on these values."""
    hashed = f"xxhash64('{purpose}', {seed}, {', '.join(expressions)})"
    return f"shiftrightunsigned({hashed}, 11) / {2**53}D"


def ticket(random_draw: RandomDraw) -> Column:
    stored = [f"cast(`{column.name}` AS {column.stored_as})" for column in random_draw.columns]
    return F.expr(uniform_sql("decide", random_draw.seed, stored)).alias(DECISION_DRAW)


def result_schema(scorer: Scorer) -> pa.Schema:
    anomaly = {"anomaly_score": pa.float64()} if isinstance(scorer.model, Autoencoder) else {}
    return pa.schema(
        {"probability": pa.float64(), "flag": pa.int32(), **anomaly, "reasons": pa.list_(REASON)}
    )


def results(scorer: Scorer, reasons: Reasons, records: pd.DataFrame) -> pa.Table:
    """What is written for each record."""
    scores = scorer.score(records)
    found = {**scores, "anomaly_score": scores["margin"]}
    return pa.table(found | {"reasons": reasons.of(scorer, records, scores)}, result_schema(scorer))


def with_results(records: DataFrame, scorer: Scorer, reasons: Reasons) -> DataFrame:
    """Add the columns of `result_schema`, from those that the scorer names."""
    shared = records.sparkSession.sparkContext.broadcast(scorer)

    def score(records: pd.DataFrame) -> pd.DataFrame:
        return _flat(results(shared.value, reasons, records), reasons.count).to_pandas(
            types_mapper=pd.ArrowDtype
        )

    schema = result_schema(scorer)
    pandas_udf: Any = F.pandas_udf  # its declared overloads leave out a struct as input
    udf = pandas_udf(score, from_arrow_schema(_flat(schema.empty_table(), reasons.count).schema))
    tickets = [ticket(scorer.random_draw)] if scorer.random_draw else []
    scored = records.withColumn(
        "_flat", udf(F.struct(*feature_columns(scorer.inputs, in_full=reasons.count > 0), *tickets))
    )
    found = {name: F.col("_flat")[name] for name in schema.names}
    slots = (
        F.struct(*(F.col("_flat")[f"{name}_{at}"].alias(name) for name in REASON.names))
        for at in range(reasons.count)
    )
    every_slot = F.array(*slots).cast(from_arrow_schema(schema)["reasons"].dataType)
    found["reasons"] = F.when(found["reasons"] > 0, F.slice(every_slot, 1, found["reasons"]))
    return scored.withColumns(found).drop("_flat")


def _flat(found: pa.Table, slots: int) -> pa.Table:
    """With the reasons counted, and a column for each part: Spark converts lists row by row."""
    columns = dict(zip(found.column_names, found.columns, strict=True))
    reasons = columns["reasons"].combine_chunks()
    columns["reasons"] = count = pc.list_value_length(reasons)
    for at in range(slots):
        position = pc.if_else(pc.greater(count, at), pc.add(reasons.offsets[:-1], at), None)
        for name in REASON.names:
            columns[f"{name}_{at}"] = reasons.values.field(name).take(position)
    return pa.table(columns)
