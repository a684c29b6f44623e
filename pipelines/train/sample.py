"""Draws the capped sample that the driver trains on, by hash and so whatever the table's layout."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from ...udfs.aggregation import Aggregate
from ...udfs.encoding import Feature
from ...udfs.scans import distinct_up_to
from ...udfs.scorer import DECISION_DRAW
from ..engine.scan import Scan
from ..errors import InputError
from ..records.features import declared_random_draw
from ..records.sampling import DRAW, decision_draw_sql, draw_rows, draw_sql
from ..records.times import month_sql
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
    highest_draws: tuple[float, ...] = (1, 1)  # by label, from which it can be drawn again
    gap: int = 0  # in which a row's label is decided, where its time is a month

    @property
    def has_labels(self) -> bool:
        """Without, every row is given the label 0."""
        return bool(self.rates[1])

    @property
    def weight(self) -> np.ndarray:
        """How many records each row stands for."""
        return 1 / np.array(self.rates)[self.label]

    def part(self, rows: np.ndarray) -> Sample:
        label, time, draw = (array[rows] for array in (self.label, self.time, self.split_draw))
        return replace(
            self, records=self.records.loc[rows], label=label, time=time, split_draw=draw
        )


def count_labels(labelled: Scan, task: Task) -> LabelCounts:
    groups = labelled.aggregate(["batch_date", "label"], rows=Aggregate("count", "label"))
    favourable, adverse = np.bincount(groups["label"], groups["rows"], 2).astype(int).tolist()
    profiles = set()
    if not task.key:
        features = ", ".join(f"`{name}`" for name in task.feature_names)
        hashed = labelled.with_columns({"_profile": f"xxhash64({features})"})
        profiles = profiles.union(*hashed.map(distinct_up_to, ["_profile"], FEWEST_PROFILES))
    has_few = len(profiles) < min(FEWEST_PROFILES, (favourable + adverse) / 2)
    return LabelCounts(
        (favourable, adverse), sorted(set(groups["batch_date"].to_pylist())), has_few
    )


def require_both(counts: LabelCounts, task: Task) -> None:
    adverse, total = counts.rows[1], sum(counts.rows)
    if not total and task.label.event:
        raise InputError(
            f"No snapshot has all of its next {task.label.horizon} months in the book, so there "
            "is nothing to train on. Ingest more months, or shorten label.within."
        )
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


def split_draw_sql(task: Task, counts: LabelCounts) -> str:
    """Write SQL for one draw per entity, else per key, else per set of identical rows."""
    identity = task.key or (("source_row",) if counts.has_few_profiles else task.feature_names)
    of_row = draw_sql("split", task, identity)
    if not task.entity:
        return of_row
    return f"if(`{task.entity[0]}` IS NULL, {of_row}, {draw_sql('split', task, task.entity[:1])})"


def time_sql(task: Task) -> str:
    if task.label.event:
        return f"cast({month_sql(task)} AS double)"
    if task.calendar_time:
        return f"cast(cast(`{task.time}` AS timestamp) AS double)"
    return f"cast(`{task.time}` AS double)" if task.time else "cast(NULL AS double)"


def draw_sample(
    labelled: Scan, task: Task, features: Sequence[Feature], counts: LabelCounts
) -> Sample:
    """Take, for each label, the rows with the lowest draws."""
    quota = quotas(counts.rows, task.train.max_rows)
    # Six standard deviations of slack; the driver drops the surplus.
    totals = [max(rows, 1) for rows in counts.rows]
    shares = [float(n + 6 * math.sqrt(n) + 10) / of for n, of in zip(quota, totals, strict=True)]
    rows = _rows_below(shares, labelled, task, features, counts)
    rows = rows.sort_values([DRAW, "label", "_time"], kind="stable")
    is_kept = rows.groupby("label").cumcount() < np.array(quota)[rows["label"].to_numpy()]
    return _as_sample(rows.loc[is_kept], task, counts)


def draw_sample_again(
    labelled: Scan,
    task: Task,
    features: Sequence[Feature],
    counts: LabelCounts,
    highest_draws: Sequence[float],
) -> Sample:
    """Take what is left of an earlier sample. `counts` must have that sample's dates."""
    shares = [math.nextafter(draw, 2) for draw in highest_draws]
    return _as_sample(_rows_below(shares, labelled, task, features, counts), task, counts)


def _rows_below(
    shares: Sequence[float],
    labelled: Scan,
    task: Task,
    features: Sequence[Feature],
    counts: LabelCounts,
) -> pd.DataFrame:
    identity = [*(task.key or (*task.feature_names, "source_row"))]
    # With one batch its date is left out, so that a file gives the same model on any day.
    identity += ["batch_date"] if len(counts.dates) > 1 else []
    more = {
        DECISION_DRAW: decision_draw_sql(declared_random_draw(task)),
        "label": "label",
        "_time": time_sql(task),
        "_split_draw": split_draw_sql(task, counts),
    }
    share = f"if(label = 1, {shares[1]!r}D, {shares[0]!r}D)"
    return draw_rows(labelled, draw_sql("sample", task, identity), share, features, more)


def _as_sample(rows: pd.DataFrame, task: Task, counts: LabelCounts) -> Sample:
    rows = rows.sort_values(["_split_draw", "label", DRAW], kind="stable", ignore_index=True)
    label, time, split_draw, draw = (
        rows.pop(name).to_numpy() for name in ("label", "_time", "_split_draw", DRAW)
    )
    favourable, adverse = (np.bincount(label, minlength=2) / np.maximum(counts.rows, 1)).tolist()
    highest = tuple(float(draw[label == value].max(initial=0)) for value in (0, 1))
    return Sample(rows, label, time, split_draw, (favourable, adverse), highest, task.label.horizon)
