"""Attributes a record's margin to the features that the model read."""

from functools import partial

import numpy as np
import pandas as pd

from .models.ensemble import Ensemble
from .models.forest import Forest
from .models.linear import Linear
from .models.network import Autoencoder
from .models.scorecard import Scorecard
from .scorer import Model, Scorer
from .steps import Step, prepared, sources, unmixed


def contributions(scorer: Scorer, records: pd.DataFrame) -> np.ndarray:
    """Return the contributions to the margin, with a row per feature and a column per record."""
    by_feature = np.empty((len(scorer.features), len(records)))
    for group_scorer, rows in scorer.by_group(records):
        step_count = (
            len(group_scorer.steps)
            if isinstance(group_scorer.model, Autoencoder)
            else unmixed(group_scorer.steps)
        )
        source = sources(group_scorer.steps[:step_count], len(group_scorer.features))
        attribute = partial(
            _attributed, group_scorer, group_scorer.model, group_scorer.steps[step_count:], source
        )
        by_feature[:, rows] = group_scorer.over_blocks(attribute, records.iloc[rows], step_count)
    return by_feature


def _attributed(
    scorer: Scorer, model: Model, mixing: tuple[Step, ...], source: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Return one block's contributions.

    `values` are the columns before the `mixing` steps, and `source` has the feature of each.
    """
    by_feature = np.zeros((len(scorer.features), values.shape[1]))
    if isinstance(model, Ensemble):
        for weight, member in zip(model.weights, model.members, strict=True):
            by_feature += weight * _attributed(scorer, member, mixing, source, values)
        return by_feature
    if scorer.baseline_row is None:
        baseline = np.zeros((len(values), 1))
    else:
        baseline = scorer.baseline_row[:, None]
    exact = None if mixing else _exact(model, values, baseline)
    if exact is not None:
        for feature, column in zip(source, exact, strict=True):
            by_feature[feature] += column
        return by_feature
    # Shapley's average over two opposite orders is exact until three features interact.
    for order in np.unique(source), np.unique(source)[::-1]:
        between = np.repeat(baseline, values.shape[1], axis=1)
        before = model.margin(prepared(mixing, baseline))
        for feature in order:
            between[source == feature] = values[source == feature]
            after = model.margin(prepared(mixing, between))
            by_feature[feature] += (after - before) / 2
            before = after
    return by_feature


def _exact(model: Model, values: np.ndarray, baseline: np.ndarray) -> np.ndarray | None:
    """Return each column's exact contribution, or None if the model has no formula for it."""
    match model:
        case Forest() | Scorecard():
            return model.contributions(values)
        case Linear():
            return np.where(model.weights.T == 0, 0, model.weights.T * (values - baseline))
        case Autoencoder():
            return model.errors(values)
        case _:
            return None
