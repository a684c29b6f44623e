"""The share of a group's decisions that would stay the same if it were the reference group."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from ...udfs.encoding import Feature, encode
from ...udfs.scorer import Scorer
from ..stats.intervals import Count, rate
from ..stats.quantiles import quantile_map
from ..task import Task
from .sampled import Pair, pair_rows


def counterfactual_rows(
    task: Task, version: int, scorer: Scorer, sample: pd.DataFrame, pairs: Sequence[Pair]
) -> Iterator[pa.Table]:
    flag = scorer.score(sample)["flag"].to_numpy()
    for name, moves_all in ("unchanged_by_group", False), ("unchanged_by_group_and_features", True):
        measured = []
        for pair in (pair for pair in pairs if pair.other.any()):
            moved = _as_reference(task, scorer.inputs, sample, pair, moves_all)
            same = scorer.score(moved)["flag"].to_numpy() == flag[pair.own]
            measured.append((pair, rate(Count(same.sum(), len(same)))))
        yield pair_rows(task, "model", version, name, measured)


def _as_reference(
    task: Task, inputs: tuple[Feature, ...], sample: pd.DataFrame, pair: Pair, moves_all: bool
) -> pd.DataFrame:
    """Numbers move to the same quantile. Of the rest, only those made from the attribute change."""
    own, other, changes = sample.loc[pair.own], sample.loc[pair.other], {}
    for feature in inputs:
        is_the_group = task.is_made_from(feature.name, pair.attribute)
        if is_the_group:
            changes[feature.name] = other[feature.name].mode(dropna=False)[0]
        if feature.categories is None and (moves_all or is_the_group):
            sides = [encode((feature,), rows).T for rows in (own, other)]
            step = quantile_map(sides[0], sides, np.zeros(1, int), lambda _, theirs: theirs)
            if len(step.positions):
                changes[feature.name] = step.apply(sides[0].T)[0]
    return own.assign(**changes)
