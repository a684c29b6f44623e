"""The columns that Spark computes from a record's other columns."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from ..expressions import row_expression
from ..task import Task
from ..task.columns import SPARK_TYPES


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
