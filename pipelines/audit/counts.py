"""Counts every group's outcomes, in one pass of Spark or, for a sample, on the driver.

The counts have a row for each `segment`, `model_version`, `attribute` and `group_name`.
"""

from collections.abc import Sequence

import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from ..errors import InputError
from ..task import Task
from .groups import in_one_spelling
from .sums import AND, CELL, IN_CELL, IN_GROUP, UNKNOWN, audited_attributes

MOST_COUNTS = 1_000_000
APART = ["segment", "model_version"]


def count_groups(rows: DataFrame, task: Task, by: Sequence[str] = ()) -> pd.DataFrame:
    """`rows` are records with their labels and their scores, which may be null."""
    groups = {name: f"_group_{at}" for at, name in enumerate(task.protected)}
    segments = {name: f"_segment_{at}" for at, name in enumerate(by)}
    # A segment's groups are too small to tell anything by band, and it would multiply the cells.
    cell = CELL | {"band": f"CASE WHEN {CELL['is_fair']} THEN 1 END"} if by else CELL
    cells = rows.groupBy(
        "model_version",
        *(F.col(task.group_column(name)).alias(alias) for name, alias in groups.items()),
        *(F.col(name).alias(alias) for name, alias in segments.items()),
        *_named(cell),
    ).agg(*_named(IN_CELL))
    attributes = audited_attributes(task)
    memberships = [
        F.struct(F.lit(at), F.concat_ws(AND, *(_text(groups[name]) for name in names)))
        for at, names in enumerate(attributes.values())
    ]
    kept = ["model_version", *segments.values(), *CELL]
    stacked = cells.select(
        *kept, *IN_CELL, F.inline(F.array(*memberships)).alias("_of", "group_name")
    )
    # The many sums and the long texts wait until each attribute's cells are few.
    few = stacked.groupBy(*kept, "_of", "group_name").agg(*(F.sum(n).alias(n) for n in IN_CELL))
    parts = [F.concat(F.lit(f"{name}="), _text(alias)) for name, alias in segments.items()]
    of_group = few.groupBy(
        (F.concat_ws(", ", *parts) if by else F.lit("all")).alias("segment"),
        "model_version",
        F.lit(list(attributes))[F.col("_of")].alias("attribute"),
        "group_name",
    )
    counts = of_group.agg(*_named(IN_GROUP)).limit(MOST_COUNTS + 1).toArrow()
    if len(counts) > MOST_COUNTS:
        raise InputError(f"That makes over {MOST_COUNTS:,} groups. Audit by fewer segments.")
    return in_one_spelling(counts.to_pandas(), "audited", APART)


def count_sample(records: pd.DataFrame, scored: pd.DataFrame, task: Task) -> pd.DataFrame:
    """The same for a sample, where `scored` has each record's label and scores."""
    import duckdb

    def listed(expressions: dict[str, str]) -> str:
        return ", ".join(f"{sql} AS {name}" for name, sql in expressions.items())

    counts = []
    for attribute, names in audited_attributes(task).items():
        first, *others = (records[task.group_column(name)].fillna(UNKNOWN) for name in names)
        rows = scored.assign(group_name=first.str.cat(others, AND) if others else first)
        with duckdb.connect() as engine:
            cells = engine.from_df(rows).aggregate(f"group_name, {listed(CELL | IN_CELL)}")
            sums = cells.aggregate(f"group_name, {listed(IN_GROUP)}").df()
        counts.append(sums.assign(segment="all", model_version=0, attribute=attribute))
    return in_one_spelling(pd.concat(counts, ignore_index=True), "audited", APART)


def _named(expressions: dict[str, str]) -> list[Column]:
    return [F.expr(sql).alias(name) for name, sql in expressions.items()]


def _text(column: str) -> Column:
    return F.coalesce(F.col(column).cast("string"), F.lit(UNKNOWN))
