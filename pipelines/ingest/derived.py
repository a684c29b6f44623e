"""The columns that Spark computes from a record's other columns."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from ..errors import InputError
from ..records.expressions import row_expression
from ..task import Task
from ..task.columns import SPARK_TYPES
from .opening import File


def with_derived(records: DataFrame, task: Task) -> DataFrame:
    """Add each in the task's order, since one may use another."""
    for name, column in task.stored_columns.items():
        if column.expression:
            # Kept from the expression: the label, and where in its file the row stood.
            visible = records.drop("label", "source_file", "source_row")
            type = SPARK_TYPES[column.type]
            value = row_expression(visible, column.expression, f"columns.{name}", type)
            records = records.withColumn(
                name, F.coalesce(name, value) if column.fallback else value
            )
    return records


def with_derived_label(records: DataFrame, task: Task, files: Sequence[File]) -> DataFrame:
    """Where the label is a derived column, map its values as a file's would be."""
    if not (name := task.derived_label):
        return records
    # An expression such as `if(days_late > 90, 1, 0)` would take an absent column for good news.
    unlabelled = [file.name for file in files if task.label_sources & set(file.absent)]
    outcome = F.when(~F.col("source_file").isin(unlabelled), F.col(name).cast("string"))

    def is_among(values: Sequence[str]) -> Column:
        words = F.lower(outcome).isin([value.lower() for value in values])
        numbers = [F.lit(value).try_cast("double") for value in values]
        return words | F.coalesce(outcome.try_cast("double").isin(numbers), F.lit(False))

    label = F.when(is_among(task.label.adverse), 1).when(is_among(task.label.favourable), 0)
    is_other = outcome.isNotNull() & label.isNull() & ~is_among(task.label.unknown)
    if other := records.where(is_other).select(outcome).first():
        raise InputError(
            f'columns.{name} gives "{other[0]}", which is none of the label\'s adverse, favourable '
            "or unknown values. Add it to one of them."
        )
    return records.withColumn("label", F.coalesce("label", label))
