"""The Spark SQL that a task may hold: derived columns and filters."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from ...udfs.masking import masked
from ..errors import InputError

# Spark calls these deterministic, but their values change with the day, the file or the session.
_CHANGEABLE = re.compile(
    r"expressions\.(Current|CurDate|Now|LocalTimestamp|SparkVersion|Input)\w*\""
)
# The SQL standard gives class 22 to errors in the data.
_DATA_FAULT = re.compile(r"\[[\w.]+\] [^\[\n]* SQLSTATE: 22\w+")


def row_expression(rows: DataFrame, sql: str, setting: str, type: str) -> Column:
    """A task's expression, once it is known to depend on its own row and on nothing else."""
    try:
        expression = F.expr(sql).cast(type)
        plan = _plan(rows.select(expression))
    except PySparkException as error:
        raise InputError(f"{setting}: {spark_says(error)}") from None
    is_per_row = (
        plan.nodeName() == "Project"
        and plan.child().sameResult(_plan(rows))
        and plan.subqueries().isEmpty()
    )
    own = plan.projectList().head() if is_per_row else None
    if own is None or not own.deterministic() or _CHANGEABLE.search(own.toJSON()):
        raise InputError(
            f"{setting}: `{sql}` depends on more than its own row. "
            "Leave out random numbers, the clock, aggregates, windows and subqueries."
        )
    return expression


def _plan(rows: Any) -> Any:
    return rows._jdf.queryExecution().analyzed()


def narrowed(rows: DataFrame, where: str | None, setting: str) -> DataFrame:
    return rows.where(row_expression(rows, where, setting, "boolean")) if where else rows


def spark_says(error: Exception | str) -> str:
    """The first sentences of a Spark error, without its code and plan."""
    first_line = str(error).strip().splitlines()[0]
    return re.sub(r"^\[[\w.]+\] | (If necessary set|SQLSTATE).*", "", first_line)


@contextmanager
def expression_faults(what: str) -> Iterator[None]:
    """Word the failure of a task's expression on some row, such as a division by zero."""
    try:
        yield
    except (PySparkException, Py4JJavaError) as error:
        if not (fault := _DATA_FAULT.search(str(error))):
            raise
        raise InputError(f"{what} fails on some row: {masked(spark_says(fault[0]))}") from None
