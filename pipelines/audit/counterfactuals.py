"""Measures the share of a group's decisions that would stay if it were the reference group."""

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
    """Yield the audit rows for changing the group alone, and for changing all numbers with it."""
    flag = scorer.score(sample)["flag"].to_numpy()
    for name, moves_all in ("unchanged_by_group", False), ("unchanged_by_group_and_features", True):
        measured = []
        for pair in (pair for pair in pairs if pair.in_reference.any()):
            moved = _as_reference(task, scorer.inputs, sample, pair, moves_all)
            same = scorer.score(moved)["flag"].to_numpy() == flag[pair.in_group]
            measured.append((pair, rate(Count(same.sum(), len(same)))))
        yield pair_rows(task, "model", version, name, measured)


def _as_reference(
    task: Task, inputs: tuple[Feature, ...], sample: pd.DataFrame, pair: Pair, moves_all: bool
) -> pd.DataFrame:
    """Return the group's records as they would be in the reference group.

    Inputs made from the protected attribute change, and with `moves_all` so do all numbers.
    A number moves to the same quantile of the reference group, and a category to its mode.
    """
    group, reference, changes = sample.loc[pair.in_group], sample.loc[pair.in_reference], {}
    for feature in inputs:
        is_protected = task.is_made_from(feature.name, pair.attribute)
        if is_protected:
            changes[feature.name] = reference[feature.name].mode(dropna=False)[0]
        if feature.categories is None and (moves_all or is_protected):
            source, target = encode((feature,), group).T, encode((feature,), reference).T
            step = quantile_map(source, [target], np.zeros(1, int), lambda quantiles: quantiles)
            if len(step.positions):
                changes[feature.name] = step.apply(source.T)[0]
    return group.assign(**changes)
