"""The Spark SQL that a task file may hold: derived columns, bands and `where` conditions."""

import uuid
from collections.abc import Collection, Iterator, Sequence

import pyarrow as pa

from ...udfs.cleaning.rule import ARROW_TYPES
from ..engine.scan import Scan
from ..errors import InputError, nearest
from ..task import Task
from ..task.columns import SPARK_TYPES, names_in

# Kept from an expression: the label, and where in its file the row stood.
HIDDEN = "label", "source_file", "source_row", "ingest_id"


def derived_columns(task: Task) -> Iterator[tuple[pa.Field, str]]:
    """Yield each derived column and its SQL in the task's order, since one may use another."""
    for name, column in task.stored_columns.items():
        field = pa.field(name, ARROW_TYPES[column.type])
        if column.sql:
            yield field, column.sql
        elif column.fallback:
            yield (
                field,
                f"coalesce(`{name}`, cast({column.fallback}\n AS {SPARK_TYPES[column.type]}))",
            )


def with_expression(
    rows: Scan, task: Task, column: pa.Field, sql: str, setting: str, hidden: Collection[str] = ()
) -> Scan:
    """Set a column to an expression, which tasks evaluate if they can, and Spark if not."""
    if computed := with_task_expression(rows, column, sql, setting, hidden):
        return computed
    from ..engine.spark_expressions import evaluated_by_spark

    used = [name for name in _visible(rows, hidden) if name in names_in(sql)]
    result = column.with_name(f"_{uuid.uuid4().hex}")
    files = evaluated_by_spark(rows, used, sql, result, setting, task.session_settings)
    rows = rows.with_annotations(files, {result.name: result.type})
    return rows.with_columns({column.name: rows[result.name]})


def with_task_expression(
    rows: Scan, column: pa.Field, sql: str, setting: str, hidden: Collection[str] = ()
) -> Scan | None:
    """Do the same without Spark, or return None if the expression needs it."""
    from ..task.expressions import UnknownColumn, Unsupported, cast_to, compile_sql

    visible = _visible(rows, hidden)
    try:
        expression = cast_to(compile_sql(sql, visible), column.type)
    except UnknownColumn as unknown:
        advice = nearest(str(unknown), visible)
        raise InputError(
            f"{setting}: the column `{unknown}` cannot be resolved. {advice}"
        ) from None
    except Unsupported:
        return None
    return rows.with_columns({column.name: expression}, setting)


def narrowed(
    rows: Scan, task: Task, where: str | None, setting: str, hidden: Collection[str] = ()
) -> Scan:
    """Keep the rows for which a task's condition, if it has one, is true."""
    if not where:
        return rows
    rows = with_expression(rows, task, pa.field("_is_kept", pa.bool_()), where, setting, hidden)
    return rows.where(rows["_is_kept"])


def key_text_sql(key: Sequence[str]) -> str:
    """Write SQL for a key as people read it: its parts, with commas between."""
    return f"concat_ws(', ', {', '.join(f'`{name}`' for name in key)})"


def _visible(rows: Scan, hidden: Collection[str]) -> dict[str, pa.DataType]:
    """Our working columns start with an underscore, which a task's columns never do."""
    types = rows.types.items()
    return {name: type for name, type in types if name not in hidden and not name.startswith("_")}
