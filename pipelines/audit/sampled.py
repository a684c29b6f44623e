"""A sample of the audited rows, for the measures that cannot be made from counts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from ...udfs.encoding import Feature, category_key
from ...udfs.scoring import feature_columns, uniform_sql
from ..records.features import declared
from ..stats.intervals import Estimate
from ..task import Task
from .sums import UNKNOWN
from .verdicts import GROUP, Metric, judged


@dataclass(frozen=True)
class Pair:
    """One group and its reference, as masks of the sample."""

    attribute: str
    group_name: str
    reference_group: str
    own: np.ndarray
    other: np.ndarray


def draw_rows(
    rows: DataFrame, task: Task, total: int, features: Sequence[Feature], *more: Column | str
) -> pd.DataFrame:
    """About `audit.sample_rows` of them, chosen and ordered by a hash of their key."""
    identity = [f"`{name}`" for name in ("batch_date", *(task.key or ("source_row",)))]
    draw = F.expr(uniform_sql("audit", task.train.seed, identity))
    groups = [declared(task, task.group_column(name)) for name in task.protected]
    sent = feature_columns([*features, *groups])
    drawn = rows.where(draw < task.audit.sample_rows / total).select(
        *sent, *more, draw.alias("_draw")
    )
    return drawn.toArrow().sort_by("_draw").to_pandas()


def pairs(
    sample: pd.DataFrame, task: Task, names: dict[str, list[str]], references: dict[str, str]
) -> Iterator[Pair]:
    """`names` are each attribute's groups, as the audit spells them."""
    for attribute in task.protected:
        group = sample[task.group_column(attribute)].fillna(UNKNOWN).map(category_key).to_numpy()
        reference = references[attribute]
        for name in names[attribute]:
            if name != reference and (own := group == category_key(name)).any():
                yield Pair(attribute, name, reference, own, group == category_key(reference))


def pair_rows(
    task: Task,
    subject: str,
    version: int | None,
    name: str,
    measured: Sequence[tuple[Pair, Estimate]],
    p_values: Any = np.nan,
) -> pa.Table:
    shared = {"subject": subject, "segment": "all", "model_version": version}
    groups = pa.Table.from_pylist([shared | vars(pair) for pair, _ in measured], GROUP)
    estimates = Estimate(*np.array([estimate for _, estimate in measured], float).reshape(-1, 3).T)
    sizes = ([pair.own.sum() for pair, _ in measured], [pair.other.sum() for pair, _ in measured])
    return judged(groups, Metric(name, estimates, *sizes, p_values), task.audit)
