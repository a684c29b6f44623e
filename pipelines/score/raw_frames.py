"""Makes a model's inputs, and finds the rule that holds, in a caller's Spark DataFrame."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema, from_arrow_type

from ...udfs.cleaning.cells import clean
from ...udfs.cleaning.rule import Rule, Spelling
from ...udfs.expressions import tree
from ...udfs.frame_cleaning import REJECT_REASON, computed
from ...udfs.reasons import RULE
from ...udfs.scans import Step
from ...udfs.scorer import RULE_FLAG
from ..engine.session import REQUIRED
from ..errors import InputError
from ..records.rules import Rules, setting, spark_condition
from ..task import Task
from .raw_rows import HEAD_ROWS, plan_raw_rows

GIVEN = "_given"  # a struct of the caller's own columns
arrow_udf: Any = F.arrow_udf  # its declared overloads leave out a struct as input


def as_records(task: Task, frame: DataFrame, needed: Collection[str]) -> DataFrame:
    """Return the needed columns as `records` would hold them, with `GIVEN` and `REJECT_REASON`."""
    plan = plan_raw_rows(task, frame.columns, needed)
    for position, rule in plan.rules:
        if plan.raw[position].lower() == rule.name:
            _refuse_ambiguous(frame, plan.raw[position], rule)
    cleaning, texts = plan.cleaning, {name for name, type in frame.dtypes if type == "string"}
    if plan.depends_on_spelling(texts) and not frame.isStreaming:
        head = frame.select([*map(_quoted, plan.raw)]).limit(HEAD_ROWS).toArrow()
        cleaning = plan.spelled_as(task, head)
    given = zip(plan.given, cleaning.given.types, strict=True)
    sent = [*map(_quoted, plan.raw), *(_quoted(n).cast(from_arrow_type(type)) for n, type in given)]
    udf = arrow_udf(lambda rows: cleaning.apply(rows), from_arrow_schema(cleaning.schema))
    cleaned = udf(F.struct(*(column.alias(f"_{at}") for at, column in enumerate(sent))))
    records = frame.select(F.struct("*").alias(GIVEN), cleaned.alias("_clean")).select(
        GIVEN, "_clean.*"
    )
    for column, sql in plan.for_spark:
        _require_settings(frame, f"columns.{column.name}")
        value = F.expr(sql).cast(from_arrow_type(column.type))
        records = records.withColumn(column.name, F.when(F.isnull(REJECT_REASON), value))
    return records


def with_rules(records: DataFrame, rules: Rules) -> DataFrame:
    """Add `RULE` and `RULE_FLAG`. Rules in a row that need no Spark share one UDF."""
    if not rules:
        return records
    types = {name: rules.types[name] for name in rules.columns} | {RULE: pa.int32()}
    records, steps = records.withColumn(RULE, F.lit(None).cast("int")), []
    for number, rule in enumerate(rules):
        if not (condition := rules.condition(rule)):
            _require_settings(records, setting(rule))
            records, steps = _computed(records, steps, types), []
            holds = F.when(F.isnull(RULE), F.expr(spark_condition(rule)))
            records, types["_holds"] = records.withColumn("_holds", holds), pa.bool_()
            condition = tree.Column("_holds", pa.bool_())
        steps.append(rules.step(number, condition))
    records = _computed(records, steps, types).drop("_holds")
    flags = F.array(*(F.lit(int(rule.flag)) for rule in rules))
    return records.withColumn(RULE_FLAG, F.get(flags, F.col(RULE)))


def _computed(
    records: DataFrame, steps: Sequence[Step], types: dict[str, pa.DataType]
) -> DataFrame:
    if not steps:
        return records
    schema = pa.schema(types)
    udf = arrow_udf(lambda rows: computed(steps, schema, RULE, rows), "int")
    sent = (_quoted(part.name).cast(from_arrow_type(part.type)).alias(part.name) for part in schema)
    return records.withColumn(RULE, udf(F.struct(*sent)))


def _refuse_ambiguous(frame: DataFrame, header: str, rule: Rule) -> None:
    """A value that a recode gives may be one that cleaning would change again."""
    results = pa.array(sorted(set(rule.recode.values())), pa.string())
    once = clean(results, replace(rule, recode={}, missing=()), Spelling()).values.to_pylist()
    twice = clean(results, rule, Spelling()).values.to_pylist()
    for text, as_clean, as_raw in zip(results.to_pylist(), once, twice, strict=True):
        if as_clean == as_raw:
            continue
        column = _quoted(header)
        is_text = F.lower(F.trim(column.cast("string"))) == text.strip().lower()
        is_number = column.cast("string").try_cast("double") == F.lit(text).try_cast("double")
        if frame.isStreaming or not frame.where(is_text | is_number).isEmpty():
            raise InputError(
                f'Column "{header}" has the value {text}, which cleaning would make {as_raw}, so '
                "it matters whether its rows are clean already. If they come from `records`, keep "
                f"their ingest_id. If they are raw, give the column another name, and add that to "
                f"columns.{rule.name}.from."
            )


def _require_settings(frame: DataFrame, what: str) -> None:
    for key, value in REQUIRED.items():
        if frame.sparkSession.conf.get(key) not in (value, f"Etc/{value}"):
            raise InputError(
                f"{what} is left to Spark, which gives what ingest does only with {key} "
                f"set to {value}. Set that."
            )


def _quoted(name: str) -> Column:
    return F.col("`" + name.replace("`", "``") + "`")
