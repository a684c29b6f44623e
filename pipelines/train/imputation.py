"""Learns how to impute each number, and lays out the one-hot columns."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import skew
from sklearn.feature_selection import r_regression
from sklearn.linear_model import LinearRegression

from ...udfs.encoding import Feature
from ...udfs.models.linear import Linear
from ...udfs.models.network import Network
from ...udfs.steps import Densify, Estimate
from ..stats.dense import fill_and_one_hot
from ..task.model_params import LayerParams
from .methods import dense_layers

# Below this R², a model imputes little better than a constant does.
LEAST_R_SQUARED = 0.5
MOST_PREDICTORS, FEWEST_KNOWN = 10, 100
NEAR_NORMAL_SKEW = 1
NETWORK_ROWS, HIDDEN_SHARE = 40_000, 0.2


def fit_densify(
    features: tuple[Feature, ...], values: np.ndarray, impute: str, seed: int = 0
) -> Densify:
    """Return the step that imputes with constants, and with models where they do better."""
    by_constants = fill_and_one_hot(features, values, lambda known: _centre(known, impute))
    numbers, fills = by_constants.numbers, by_constants.fills
    known = (~np.isnan(values[numbers])).sum(axis=1)
    targets, estimates = np.flatnonzero((known > FEWEST_KNOWN) & (known < values.shape[1])), []
    for name, fit in ("regression", _regressions), ("neural", _network):
        if impute in (name, "auto") and len(targets) and len(numbers) > 1:
            estimate = fit(values[numbers].astype(float), fills, targets, seed)
            if len(estimate.positions):
                estimates.append(estimate)
            targets = np.setdiff1d(targets, estimate.positions)
    return replace(by_constants, estimates=tuple(estimates))


def _centre(known: np.ndarray, impute: str) -> float:
    is_near_normal = impute == "auto" and np.ptp(known) and abs(skew(known)) < NEAR_NORMAL_SKEW
    return float(np.mean(known) if impute == "mean" or is_near_normal else np.median(known))


def _regressions(
    numbers: np.ndarray, fills: np.ndarray, targets: np.ndarray, seed: int
) -> Estimate:
    """Regress each target on the numbers that it correlates with most, and keep the good fits."""
    is_known = ~np.isnan(numbers)
    filled = np.where(is_known, numbers, fills[:, None])
    weights, bias, well_fitted = np.zeros((len(fills), len(fills))), fills.copy(), []
    for column in targets:
        others, target = filled[:, is_known[column]].T, filled[column, is_known[column]]
        with np.errstate(invalid="ignore"):  # a constant correlates with nothing
            ranked = np.argsort(-np.abs(r_regression(others, target)), kind="stable")
        best = ranked[ranked != column][:MOST_PREDICTORS]
        regression = LinearRegression().fit(others[:, best], target)
        if regression.score(others[:, best], target) >= LEAST_R_SQUARED:
            weights[column, best], bias[column] = regression.coef_, regression.intercept_
            well_fitted.append(column)
    return Estimate(np.array(well_fitted, int), Linear(weights[well_fitted], bias[well_fitted]))


def _network(numbers: np.ndarray, fills: np.ndarray, targets: np.ndarray, seed: int) -> Estimate:
    """Train one network to restore masked values, and keep the targets that it predicts well."""
    keras, spread = dense_layers.seeded_keras(seed), np.nanstd(numbers, axis=1)
    spread[spread == 0] = 1
    scaled, random = ((numbers.T - fills) / spread).astype(np.float32), np.random.default_rng(seed)

    def with_hidden(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        drawn = rows[random.integers(len(rows), size=count)]
        is_hidden = random.random(drawn.shape) < HIDDEN_SHARE
        shown = np.nan_to_num(np.where(is_hidden, 0, drawn))
        return shown, np.where(is_hidden, drawn, np.nan)[:, targets]

    def error_where_hidden(target: Any, predicted: Any) -> Any:
        known = keras.ops.where(keras.ops.isnan(target), keras.ops.stop_gradient(predicted), target)
        return keras.ops.mean(keras.ops.square(known - predicted), axis=-1)

    held, training = np.split(scaled, [len(scaled) // 5])
    rows = with_hidden(training, NETWORK_ROWS)
    shown, target = with_hidden(held, NETWORK_ROWS // 4)
    model = dense_layers.stacked(keras, (len(fills), 64, 64, len(targets)), "relu")
    params = LayerParams.model_validate({"epochs": 20, "patience": 3})
    dense_layers.train(keras, model, params, rows, (shown, target), loss=error_where_hidden)
    errors = np.nansum(np.square(target - dense_layers.output(model, shown)), axis=0)
    baseline_errors = np.nansum(np.square(target - np.nanmean(scaled[:, targets], axis=0)), axis=0)
    is_good = errors < (1 - LEAST_R_SQUARED) * baseline_errors
    # The scaling moves into the first and last layers.
    first, *middle, last = dense_layers.exported(model, "relu").layers
    kept = targets[is_good]
    first = Linear(first.weights / spread, first.bias - first.weights @ (fills / spread))
    last = Linear(
        last.weights[is_good] * spread[kept, None], last.bias[is_good] * spread[kept] + fills[kept]
    )
    return Estimate(kept, Network((first, *middle, last), "relu"))
