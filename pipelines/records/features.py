"""Which columns a model reads, and which of their values it knows."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from ...udfs.decisions import Exposure, RandomDraw
from ...udfs.encoding import Feature, category_key
from ..errors import InputError, nearest
from ..task import Task
from ..task.columns import SPARK_TYPES

MOST_CATEGORIES = 250
FEWEST_ROWS = 5
POOLED_SHARE = 0.1
FEWEST_OF_A_GROUP = 20


def declared_features(task: Task) -> tuple[Feature, ...]:
    """Return the task's features, with no categories learned yet."""
    if not task.feature_names:
        raise InputError("The task has no features. Declare some columns as number or category.")
    return tuple(declared(task, name) for name in task.feature_names)


def declared_random_draw(task: Task) -> RandomDraw:
    return RandomDraw(
        task.train.seed, tuple(declared(task, n) for n in task.key or task.feature_names)
    )


def sampled_columns(task: Task) -> tuple[Feature, ...]:
    return tuple(dict.fromkeys([*declared_features(task), *judging_columns(task)]))


def judging_columns(task: Task) -> list[Feature]:
    """Return the columns that a model's test needs beside its own: exposure and groups."""
    groups = map(task.group_column, task.protected)
    return [declared(task, name) for name in (*task.exposure[0], *groups)]


def declared(task: Task, name: str) -> Feature:
    type = task.stored_columns[name].type
    is_group = name in map(task.group_column, task.protected)
    is_category = is_group or type in ("category", "code")
    return Feature(name, SPARK_TYPES[type], () if is_category else None)


def learn_categories(
    features: tuple[Feature, ...], fitted: pd.DataFrame, pool_above: int | None = None
) -> tuple[Feature, ...]:
    """Keep the commonest. One too rare to learn from is treated as missing, like an unseen one."""

    def learned(feature: Feature) -> Feature:
        if feature.categories is None:
            return feature
        counts = _counts(fitted.loc[:, feature.name])
        if is_pooled := bool(pool_above and len(counts) > pool_above):
            common = counts.nlargest(math.ceil(POOLED_SHARE * len(counts)))
        else:
            common = counts.loc[counts >= FEWEST_ROWS].nlargest(MOST_CATEGORIES)
        return replace(feature, categories=tuple(sorted(common.index)), is_pooled=is_pooled)

    return tuple(map(learned, features))


def learn_exposure(task: Task, fitted: pd.DataFrame) -> Exposure | None:
    names, share = task.exposure
    if not names:
        return None
    exposure = Exposure(tuple(declared(task, name) for name in names), share, if_missing=np.nan)
    known = exposure.of(fitted)
    return replace(
        exposure, if_missing=0.0 if np.isnan(known).all() else float(np.nanmedian(known))
    )


def learn_group_pair(task: Task, fitted: pd.DataFrame) -> Feature | None:
    """Return the mitigation's attribute, with its reference group before those it protects."""
    if not (attribute := task.mitigated_attribute):
        return None
    group = declared(task, task.group_column(attribute))
    counts = _counts(fitted.loc[:, group.name])
    largest = str(counts.idxmax()) if len(counts) else ""
    reference = category_key(task.protected[attribute] or largest)
    protected = [category_key(name) for name in task.mitigation.groups] or list(counts.index)
    protected = [name for name in dict.fromkeys(protected) if name != reference]
    if task.mitigation.name != "none":
        for names in [reference], protected:
            if (rows := counts.reindex(names, fill_value=0).sum()) < FEWEST_OF_A_GROUP:
                advice = nearest("".join(names[:1]), counts.index.difference(names))
                raise InputError(
                    f'mitigation: {attribute} "{", ".join(names)}" has {rows} fit rows, and needs '
                    f"{FEWEST_OF_A_GROUP}. {advice}"
                )
    return replace(group, categories=(reference, *protected))


def _counts(column: pd.Series) -> pd.Series:
    counts = column.value_counts()
    return counts.groupby([category_key(value) for value in counts.index]).sum()  # pyright: ignore
