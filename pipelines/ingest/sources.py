"""Turns what an ingest is given into inputs: paths, a DataFrame, or the task's table or query."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from ...udfs.location import Location
from ...udfs.reading.tables import OnDate
from ..errors import InputError, NoSuchInput
from ..task import Task
from ..task.columns import Label, Source, has_date_parameter, is_catalog_name
from .inputs import Input, dated, find_inputs, kind_of

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame

type Given = Iterable[str | Path] | DataFrame | pd.DataFrame | pa.Table | None
NOWHERE = Location.in_memory(b"")


def listed_inputs(given: Any) -> list[Any]:
    """Return the paths or the one DataFrame. None at all stands for the task's source."""
    if isinstance(given, str | Path) or _is_frame(given):
        return [given]
    inputs: list[Any] = [] if given is None else list(given)
    if len(inputs) > 1 and any(map(_is_frame, inputs)):
        raise InputError("Give paths or one DataFrame. Several frames need a union first.")
    return inputs


def given_inputs(given: list[Any], day: date, notes: list[str]) -> list[Input]:
    if not _is_frame(given[0]):
        try:
            return find_inputs([dated(path, day) for path in given], notes)
        except NoSuchInput as refusal:
            if not looks_like_a_catalog_name(given[0]):
                raise
            raise NoSuchInput(f"{refusal} For a table in a catalog, set source.table.") from None
    if hasattr(given[0], "sparkSession"):
        return [Input("DataFrame", NOWHERE, "frame", frame=given[0])]
    try:
        return [Input("DataFrame", NOWHERE, "parquet").with_rows(pa.table(given[0]))]
    except (pa.ArrowException, ValueError) as error:
        raise InputError(f"The DataFrame cannot be read as a table: {error}") from None


def looks_like_a_catalog_name(path: object) -> bool:
    """Tell whether a path that a user gave is such as `lake.payments`, and no file's."""
    is_name = isinstance(path, str) and "." in path and is_catalog_name(path)
    return is_name and not (Path(str(path)).exists() or kind_of(str(path)))


def has_source(section: Source | Label) -> bool:
    return bool(section.table or section.query)


def record_source(task: Task, day: date) -> Input:
    if not has_source(task.source):
        raise InputError("Give the files to read, or set source.table or source.query in the task.")
    column = task.source.date_column
    on_date = OnDate(column, day) if column else None
    return replace(_source(task, task.source, "source", day), on_date=on_date)


def label_source(task: Task, day: date) -> Input:
    if not has_source(task.label):
        raise InputError("Give the files to read, or set label.table or label.query in the task.")
    return _source(task, task.label, "label", day)


def table_input(table: str, spark_settings: Mapping[str, str]) -> Input:
    """A Delta table is read from its files, and any other through Spark."""
    if is_catalog_name(table):
        from ..engine.catalog import catalog_session, delta_location
        from .frames import spark_errors

        spark = catalog_session(spark_settings)
        with spark_errors(table):
            frame, location = spark.table(table), delta_location(spark, table)
        if not location:
            return Input(table, NOWHERE, "frame", frame=frame)
        table = location
    inputs = find_inputs([table], [])
    if len(inputs) > 1 or inputs[0].kind != "delta":
        raise InputError(f"{table} is no Delta table. Give files as paths on the command line.")
    return inputs[0]


def _source(task: Task, section: Source | Label, name: str, day: date) -> Input:
    if section.table:
        return replace(table_input(section.table, task.spark), setting=f"{name}.table")
    from ..engine.catalog import catalog_session
    from ..engine.session import with_required_settings
    from .frames import spark_errors

    spark, setting, sql = catalog_session(task.spark), f"{name}.query", section.query or ""
    with spark_errors(setting), with_required_settings(spark):
        # As a subquery, a command such as DROP TABLE is a syntax error, and is not run.
        query = f"SELECT * FROM (\n{sql.strip().removesuffix(';')}\n)"
        frame = spark.sql(query, {"date": day} if has_date_parameter(sql) else None)
    return Input(setting, NOWHERE, "frame", setting=setting, frame=frame)


def _is_frame(given: object) -> bool:
    return hasattr(type(given), "sparkSession") or hasattr(given, "__arrow_c_stream__")
