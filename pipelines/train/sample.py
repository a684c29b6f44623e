"""Draws the capped sample that the driver trains on, by hash and so whatever the table's layout."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from ...udfs.encoding import Feature
from ...udfs.scoring import feature_columns, ticket, uniform_sql
from ..errors import InputError
from ..records.features import declared_random_draw
from ..stats.matrix import quotas
from ..task import Task

FEWEST_PROFILES = 1000


@dataclass(frozen=True)
class LabelCounts:
    """What there is to sample from."""

    rows: tuple[int, int]  # by label
    dates: list[date]
    has_few_profiles: bool


@dataclass(frozen=True)
class Sample:
    """Rows in an order that depends on their content alone."""

    records: pd.DataFrame
    label: np.ndarray
    time: np.ndarray  # NaN where there is none
    split_draw: np.ndarray  # in [0, 1), and the same for all records that must stay together
    rates: tuple[float, float]  # the share of each label's rows that was drawn

    @property
    def has_labels(self) -> bool:
        """Without, every row is given the label 0."""
        return bool(self.rates[1])

    @property
    def weight(self) -> np.ndarray:
        """How many records each row stands for."""
        return 1 / np.array(self.rates)[self.label]

    def part(self, rows: np.ndarray) -> Sample:
        label, time, lot = (array[rows] for array in (self.label, self.time, self.split_draw))
        return Sample(self.records.loc[rows], label, time, lot, self.rates)


def take_census(labelled: DataFrame, task: Task) -> LabelCounts:
    profiles = F.lit(None) if task.key else F.xxhash64(*task.feature_names)
    adverse, total, dates, distinct = labelled.agg(
        F.count_if(F.col("label") == 1),
        F.count("*"),
        F.collect_set("batch_date"),
        F.approx_count_distinct(profiles.cast("bigint")),
    ).collect()[0]
    return LabelCounts(
        (total - adverse, adverse), sorted(dates), distinct < min(FEWEST_PROFILES, total / 2)
    )


def require_both(census: LabelCounts, task: Task) -> None:
    adverse, total = census.rows[1], sum(census.rows)
    if not total:
        waiting = " that has matured" if task.label.matures_after_days else ""
        narrowed = ", within train.where" if task.train.where else ""
        raise InputError(
            f"No record has a label{waiting}{narrowed}, so there is nothing to train on. "
            f'Ingest a file with the column "{task.label.column}", or use ingest --labels. '
            "Only model.name=autoencoder needs none."
        )
    if adverse in (0, total):
        only = "adverse" if adverse else "favourable"
        raise InputError(
            f"All {total:,} labelled records are of one class ({only}), and a model needs both. "
            "Ingest more history, or check the task's label."
        )


def draw_sql(purpose: str, task: Task, columns: Sequence[str]) -> str:
    return uniform_sql(purpose, task.train.seed, [f"`{column}`" for column in columns])


def lot_sql(task: Task, census: LabelCounts) -> str:
    """One number per entity, else per key, else per set of identical rows."""
    identity = task.key or (("source_row",) if census.has_few_profiles else task.feature_names)
    own = draw_sql("split", task, identity)
    if not task.entity:
        return own
    return f"if(`{task.entity[0]}` IS NULL, {own}, {draw_sql('split', task, task.entity[:1])})"


def time_sql(task: Task) -> str:
    if task.calendar_time:
        return f"cast(cast(`{task.time}` AS timestamp) AS double)"
    return f"cast(`{task.time}` AS double)" if task.time else "cast(NULL AS double)"


def draw_sample(
    labelled: DataFrame, task: Task, features: Sequence[Feature], census: LabelCounts
) -> Sample:
    """For each label, the rows with the lowest draws."""
    wanted = quotas(census.rows, task.train.max_rows)
    identity = [*(task.key or (*task.feature_names, "source_row"))]
    # With one batch its date is left out, so that a file gives the same model on any day.
    identity += ["batch_date"] if len(census.dates) > 1 else []
    draw = F.expr(draw_sql("sample", task, identity))
    # Six standard deviations of slack; the driver drops the surplus.
    totals = [max(rows, 1) for rows in census.rows]
    limits = [(n + 6 * math.sqrt(n) + 10) / of for n, of in zip(wanted, totals, strict=True)]
    drawn = labelled.where(draw < F.lit(limits)[F.col("label")]).select(
        *feature_columns(features),
        ticket(declared_random_draw(task)),
        "label",
        draw.alias("_draw"),
        F.expr(time_sql(task)).alias("_time"),
        F.expr(lot_sql(task, census)).alias("_lot"),
    )
    rows = (
        drawn.toArrow()
        .sort_by([(by, "ascending") for by in ("_draw", "label", "_time")])
        .to_pandas()
    )
    label = rows["label"].to_numpy()
    rows = rows[rows.groupby("label").cumcount() < np.array(wanted)[label]]
    rows = rows.sort_values(["_lot", "label", "_draw"], kind="stable", ignore_index=True)
    kept = np.bincount(rows["label"], minlength=2) / totals
    label, time, lot = (rows.pop(name).to_numpy() for name in ("label", "_time", "_lot"))
    return Sample(rows.drop(columns="_draw"), label, time, lot, (float(kept[0]), float(kept[1])))
