"""Counts every group's outcomes: one pass of Spark gathers cells, and the driver sums them.

The counts have a row for each `segment`, `model_version`, `attribute` and `group_name`.
"""

from collections.abc import Sequence

import duckdb
import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from ..errors import InputError
from ..task import Task
from ..warehouse.store import quoted
from .groups import in_one_spelling
from .sums import AND, CELL, IN_CELL, IN_GROUP, UNKNOWN, audited_attributes

MOST_CELLS, MOST_COUNTS = 10_000_000, 1_000_000
APART = ["segment", "model_version"]


def count_groups(rows: DataFrame, task: Task, by: Sequence[str] = ()) -> pd.DataFrame:
    """`rows` are records with their labels and their scores, which may be null."""
    groups = {f"_group_{at}": task.group_column(name) for at, name in enumerate(task.protected)}
    segments = {f"_segment_{at}": name for at, name in enumerate(by)}
    # A segment's groups are too small to tell anything by band, and it would multiply the cells.
    cell = CELL | {"band": f"CASE WHEN {CELL['is_holdout']} THEN 1 END"} if by else CELL
    texts = {alias: f"cast(`{name}` AS string)" for alias, name in (groups | segments).items()}
    cells = rows.groupBy("model_version", *_named(texts | cell)).agg(*_named(IN_CELL))
    cells = cells.limit(MOST_CELLS + 1).toArrow()
    if len(cells) > MOST_CELLS:
        raise _too_many()
    parts = [f"{quoted(f'{name}=')} || {_text(alias)}" for alias, name in segments.items()]
    return _summed(cells, task, " || ', ' || ".join(parts) or "'all'")


def count_sample(records: pd.DataFrame, scored: pd.DataFrame, task: Task) -> pd.DataFrame:
    """The same for a sample, where `scored` has each record's label and scores."""
    groups = {
        f"_group_{at}": records[task.group_column(name)].astype("string")
        for at, name in enumerate(task.protected)
    }
    with duckdb.connect() as engine:
        rows = engine.from_df(scored.assign(**groups))
        cells = rows.aggregate(
            f"0 AS model_version, {', '.join(groups)}, {_listed(CELL | IN_CELL)}"
        )
        return _summed(cells.to_arrow_table(), task, "'all'")


def _summed(cells: pa.Table, task: Task, segment: str) -> pd.DataFrame:
    position, counts = {name: at for at, name in enumerate(task.protected)}, []
    with duckdb.connect(config={"threads": 1}) as engine:  # so that sums round the same way
        for attribute, names in audited_attributes(task).items():
            group = f" || '{AND}' || ".join(_text(f"_group_{position[name]}") for name in names)
            keys = f"{segment} AS segment, model_version, {group} AS group_name"
            sums = (
                engine.from_arrow(cells).aggregate(f"{keys}, {_listed(IN_GROUP)}").to_arrow_table()
            )
            counts.append(sums.append_column("attribute", pa.repeat(attribute, len(sums))))
            if sum(map(len, counts)) > MOST_COUNTS:
                raise _too_many()
    return in_one_spelling(pa.concat_tables(counts).to_pandas(), "audited", APART)


def _too_many() -> InputError:
    return InputError(f"That makes over {MOST_COUNTS:,} groups. Audit by fewer segments.")


def _named(expressions: dict[str, str]) -> list[Column]:
    return [F.expr(sql).alias(name) for name, sql in expressions.items()]


def _listed(expressions: dict[str, str]) -> str:
    return ", ".join(f"{sql} AS {name}" for name, sql in expressions.items())


def _text(column: str) -> str:
    return f"coalesce({column}, '{UNKNOWN}')"
