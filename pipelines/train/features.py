"""Which columns a model reads, and which categories it knows."""

from dataclasses import replace

import pandas as pd

from ...udfs.decisions import Stake
from ...udfs.encoding import Feature
from ..errors import InputError
from ..task import Task
from ..task.columns import SPARK_TYPES

MOST_CATEGORIES = 250
FEWEST_ROWS = 5


def declared_features(task: Task) -> tuple[Feature, ...]:
    """The task's features, with no categories learned yet."""
    if not task.feature_names:
        raise InputError("The task has no features. Declare some columns as number or category.")
    return tuple(_input(task, name) for name in task.feature_names)


def declared_stake(task: Task) -> Stake | None:
    names, share = task.stake
    return Stake(tuple(_input(task, name) for name in names), share) if names else None


def sampled_columns(task: Task) -> tuple[Feature, ...]:
    return tuple(
        dict.fromkeys([*declared_features(task), *(_input(task, n) for n in task.stake[0])])
    )


def _input(task: Task, name: str) -> Feature:
    type = task.stored_columns[name].type
    return Feature(name, SPARK_TYPES[type], () if type in ("category", "code") else None)


def learn_categories(features: tuple[Feature, ...], fitted: pd.DataFrame) -> tuple[Feature, ...]:
    """Keep the commonest. One too rare to learn from is treated as missing, like an unseen one."""

    def learned(feature: Feature) -> Feature:
        if feature.categories is None:
            return feature
        counts = fitted.loc[:, feature.name].dropna().map(str.casefold).value_counts().sort_index()
        common = counts[counts >= FEWEST_ROWS].nlargest(MOST_CATEGORIES)
        return replace(feature, categories=tuple(sorted(common.index)))

    return tuple(map(learned, features))
