"""A sample of the audited rows, for the measures that cannot be made from counts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ...udfs.encoding import Feature, category_key
from ..engine.scan import Scan
from ..records.features import declared
from ..records.sampling import draw_rows, draw_sql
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
    in_group: np.ndarray
    in_reference: np.ndarray


def draw_audited(
    rows: Scan, task: Task, total: int, features: Sequence[Feature], more: Mapping[str, str]
) -> pd.DataFrame:
    """Draw about `audit.sample_rows` of them, with their groups."""
    draw = draw_sql("audit", task, ["batch_date", *(task.key or ["source_row"])])
    groups = [declared(task, task.group_column(name)) for name in task.protected]
    return draw_rows(rows, draw, task.audit.sample_rows / total, [*features, *groups], more)


def pairs(
    sample: pd.DataFrame, task: Task, names: dict[str, list[str]], references: dict[str, str]
) -> Iterator[Pair]:
    """`names` are each attribute's groups, as the audit spells them."""
    for attribute in task.protected:
        group = sample[task.group_column(attribute)].fillna(UNKNOWN).map(category_key).to_numpy()
        reference = references[attribute]
        for name in names[attribute]:
            in_group = group == category_key(name)
            if name != reference and in_group.any():
                yield Pair(attribute, name, reference, in_group, group == category_key(reference))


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
    sizes = (
        [pair.in_group.sum() for pair, _ in measured],
        [pair.in_reference.sum() for pair, _ in measured],
    )
    return judged(groups, Metric(name, estimates, *sizes, p_values), task.audit)
