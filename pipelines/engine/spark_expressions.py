"""Has Spark evaluate a task's expression that lies outside the subset, on either engine."""

import re
import uuid
from collections.abc import Mapping
from functools import partial

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema, from_arrow_type

from ...udfs.masking import masked
from ...udfs.splits import POSITION
from ...udfs.tasks import RESULTS, Work, read_splits, write_annotations
from ..errors import InputError, NoJava
from .scan import AnnotationFiles, Scan
from .session import spark_session, with_required_settings
from .spark import SparkEngine, unpickled

# Spark calls these deterministic, but their values change with the day, the file or the session.
_CHANGEABLE = re.compile(
    r"\b(current_(date|time|timestamp|timezone|user|catalog|database|schema|path)|curdate|now"
    r"|localtime(stamp)?|session_user|user|version|input_file_\w+|java_method|(try_)?reflect)\("
    r"|current_timestamp|\bselect\b|subquery\(",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`""")
# The SQL standard gives class 22 to errors in the data.
_DATA_FAULT = re.compile(r"\[[\w.]+\] [^\[\n]* SQLSTATE: 22\w+")


def evaluated_by_spark(
    rows: Scan,
    columns: list[str],
    sql: str,
    result: pa.Field,
    setting: str,
    spark_settings: Mapping[str, str],
) -> AnnotationFiles:
    """Compute `result` for each row, from some of its columns."""
    try:
        spark = spark_session(spark_settings)
    except NoJava as problem:
        raise NoJava(f"{setting}: only Spark can evaluate `{sql}`. {problem}") from None
    engine = SparkEngine(rows.engine.scratch, spark_settings)
    reader = rows.reader([*POSITION.names, *columns])
    work = Work(read_splits, reader, rows.splits, engine.scratch)
    schema = from_arrow_schema(reader.schema)
    write = partial(write_annotations, engine.scratch / uuid.uuid4().hex)
    with with_required_settings(spark), engine.frame(read_splits, work, schema, None) as frame:
        value = _row_expression(frame.select(columns), sql, result.type, setting)
        computed = frame.select(*POSITION.names, value.alias(result.name))
        try:
            return unpickled(computed.mapInArrow(write, RESULTS))
        except (PySparkException, Py4JJavaError) as error:
            if not (fault := _DATA_FAULT.search(str(error))):
                raise
            raise InputError(f"{setting} fails on some row: {masked(_worded(fault[0]))}") from None


def _row_expression(rows: DataFrame, sql: str, type: pa.DataType, setting: str) -> Column:
    """Return the expression, once it is known to depend on its own row and on nothing else."""
    try:
        expression = F.expr(sql).cast(from_arrow_type(type))
        (resolved,) = rows.select(expression).columns
    except PySparkException as error:
        raise InputError(f"{setting}: {_worded(error)}") from None
    code = _QUOTED.sub("", sql)
    is_changeable = _CHANGEABLE.search(code) or _CHANGEABLE.search(_QUOTED.sub("", resolved))
    if is_changeable or not _is_scalar_and_deterministic(rows, expression):
        raise InputError(
            f"{setting}: `{sql}` depends on more than its own row. "
            "Leave out random numbers, the clock, aggregates, windows and subqueries."
        )
    return expression


def _is_scalar_and_deterministic(rows: DataFrame, expression: Column) -> bool:
    """Ask Spark's analyser, which takes no other expression as the condition of a join."""
    other = rows.sparkSession.range(1).toDF("_other")
    try:
        return bool(rows.join(other, expression.isNull(), "inner").columns)
    except PySparkException:
        return False


def _worded(error: Exception | str) -> str:
    """Return the first sentences of a Spark error, without its code and plan."""
    first_line = str(error).strip().splitlines()[0]
    return re.sub(r"^\[[\w.]+\] | (If necessary set|SQLSTATE).*", "", first_line)
