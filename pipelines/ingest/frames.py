"""Reads a Spark DataFrame as input. Its own tasks clean it, so no clear copy is ever written."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from functools import partial
from typing import Any

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as F

from ...udfs.errors import DataError
from ...udfs.frame_staging import on_partition
from ...udfs.reading.tables import OnDate
from ...udfs.staging import InputSplit
from ...udfs.tasks import RESULTS
from ..engine.base import as_input_error
from ..engine.cluster import ready_executors
from ..engine.session import with_required_settings
from ..engine.spark import unpickled
from ..errors import InputError, NightscoreError, root_cause
from ..task.columns import Source
from .headers import InputColumn, date_column
from .inputs import Input
from .opening import HEAD_CELLS, File, open_file

MOST_HEAD_ROWS = 50_000
AS_THEY_ARE = (
    *(types.NumericType, types.StringType, types.BooleanType, types.DateType),
    *(types.TimestampType, types.TimestampNTZType, types.ArrayType, types.StructType),
)


def open_frame(input: Input, source: Source, columns: Sequence[InputColumn]) -> File | None:
    rows = head(input, min(MOST_HEAD_ROWS, HEAD_CELLS // len(input.frame.columns)))
    file = open_file(input.with_rows(rows), source, columns)
    return replace(file, input=input) if file else None


def head(input: Input, rows: int) -> pa.Table:
    with _reading(input):
        return _rows(input).limit(rows).toArrow().rename_columns(input.frame.columns)


def map_partitions[Result](
    function: Callable[[Any, InputSplit], Result], file: File, shared: Any = None
) -> dict[int, Result]:
    """Return `function(shared, partition)` by each partition's number, in order."""
    ready_executors(file.input.frame.sparkSession)
    with _reading(file.input):
        used = _rows(file.input).select(
            *(f"_{at}" for at in sorted({*file.plan.positions.values()}))
        )
        work = partial(on_partition, function, shared, file.plan)
        results = dict(sorted(unpickled(used.mapInArrow(work, RESULTS)), key=lambda pair: pair[0]))
    for result in results.values():
        if isinstance(result, DataError):
            raise as_input_error(result)
    return results


@contextmanager
def spark_errors(name: str) -> Iterator[None]:
    """Word what goes wrong in Spark's reading. A JDBC address may hold a password."""
    try:
        yield
    except (PySparkException, Py4JJavaError) as error:
        if re.search(r"FILE_NOT_EXIST|FileNotFoundException|DELTA_FILE_NOT_FOUND", str(error)):
            raise InputError(
                f"{name} needs a data file that is gone. If that version of the table was "
                "vacuumed, read a later one."
            ) from None
        cause = re.sub(r"(?i)(password=)[^&;\s]*", r"\1***", root_cause(error))
        cause = re.sub(r"^[\w.]+: (\[[\w.]+\] )?| SQLSTATE.*", "", cause)
        is_bad_input = isinstance(error, AnalysisException) or "SQLSTATE: 22" in str(error)
        raise (InputError if is_bad_input else NightscoreError)(
            f"{name} cannot be read: {cause}"
        ) from None


@contextmanager
def _reading(input: Input) -> Iterator[None]:
    """A task's query gives the same rows anywhere. A caller's frame keeps its session's ways."""
    settings = with_required_settings(input.frame.sparkSession) if input.setting else nullcontext()
    with spark_errors(input.name), settings:
        yield


def _rows(input: Input) -> DataFrame:
    """Name the columns by position, since a join may give two the same name."""
    names = input.frame.columns
    rows = input.frame.toDF(*(f"_{at}" for at in range(len(names))))
    if input.on_date:
        position = names.index(date_column(input.name, input.on_date.column, names))
        rows = rows.where(_is_on_date(input.on_date, rows.schema[position]))
    others = [field.name for field in rows.schema if not isinstance(field.dataType, AS_THEY_ARE)]
    return (
        rows.withColumns({name: F.col(name).cast("string") for name in others}) if others else rows
    )


def _is_on_date(on_date: OnDate, field: types.StructField) -> Column:
    """Write `OnDate.holds` as comparisons that Spark can push down to a partition or a database."""
    column, day = F.col(field.name), on_date.day
    if isinstance(field.dataType, types.DateType):
        return column == day
    if isinstance(field.dataType, types.TimestampType | types.TimestampNTZType):
        start = datetime.combine(day, time(), UTC)
        first, after = (F.lit(at).cast(field.dataType) for at in (start, start + timedelta(1)))
        return (column >= first) & (column < after)
    if isinstance(field.dataType, types.NumericType):
        return column == int(f"{day:%Y%m%d}")
    return column.startswith(str(day)) | (column == f"{day:%Y%m%d}")
