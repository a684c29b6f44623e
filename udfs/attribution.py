"""Shares out a record's margin among the columns that the model read."""

from functools import partial

import numpy as np
import pandas as pd

from .models.ensemble import Ensemble
from .models.forest import Forest
from .models.linear import Linear
from .models.network import Autoencoder
from .scorer import Model, Scorer
from .steps import Step, prepared, sources, unmixed


def contributions(scorer: Scorer, records: pd.DataFrame) -> np.ndarray:
    """One row per feature and one column per record, in the units of the model's margin."""
    found = np.empty((len(scorer.features), len(records)))
    for own, rows in scorer.by_side(records):
        count = len(own.steps) if isinstance(own.model, Autoencoder) else unmixed(own.steps)
        source = sources(own.steps[:count], len(own.features))
        attribute = partial(_attributed, own, own.model, own.steps[count:], source)
        found[:, rows] = own.over_blocks(attribute, records.iloc[rows], count)
    return found


def _attributed(
    scorer: Scorer, model: Model, mixing: tuple[Step, ...], source: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """`values` are the columns before the steps that mix them, each made from one `source`."""
    found = np.zeros((len(scorer.features), values.shape[1]))
    usual = (
        np.zeros((len(values), 1)) if scorer.baseline_row is None else scorer.baseline_row[:, None]
    )
    if isinstance(model, Ensemble):
        for weight, member in zip(model.weights, model.members, strict=True):
            found += weight * _attributed(scorer, member, mixing, source, values)
    elif (exact := None if mixing else _exact(model, values, usual)) is not None:
        for feature, column in zip(source, exact, strict=True):
            found[feature] += column
    else:
        # Shapley's average over two opposite orders: exact until three features interact.
        for order in np.unique(source), np.unique(source)[::-1]:
            between = np.repeat(usual, values.shape[1], axis=1)
            before = model.margin(prepared(mixing, usual))
            for feature in order:
                between[source == feature] = values[source == feature]
                after = model.margin(prepared(mixing, between))
                found[feature] += (after - before) / 2
                before = after
    return found


def _exact(model: Model, values: np.ndarray, usual: np.ndarray) -> np.ndarray | None:
    match model:
        case Forest():
            return model.contributions(values)
        case Linear():
            return np.where(model.weights.T == 0, 0, model.weights.T * (values - usual))
        case Autoencoder():
            return model.errors(values)
        case _:
            return None
