"""Calibrates a model's margin to a probability in the population, whatever it was fitted on."""

import math

import numpy as np
from sklearn.linear_model import LogisticRegression

from ...udfs.decisions import Calibration, Scale
from .methods.method import Learned, Problem

# A model that says nothing gets the base rate, but its order is never reversed or lost.
LEAST_SLOPE = 1e-3


def calibrate(learned: Learned, problem: Problem) -> Calibration:
    """Undo the sampling if the model is calibrated already, or else apply Platt scaling."""
    if learned.is_calibrated and not problem.is_rebalanced:
        return undo_sampling(problem.rates)
    held = learned.held_out(problem)
    return platt_scaling(held.margin, learned.scale, held.rows.label, held.rows.sampling_weight)


def undo_sampling(rates: tuple[float, float]) -> Calibration:
    """Undo sampling by label, which only shifts the log-odds (Dal Pozzolo and others, 2015)."""
    return Calibration(offset=math.log(rates[0] / rates[1]))


def platt_scaling(
    margin: np.ndarray, scale: Scale, label: np.ndarray, weight: np.ndarray
) -> Calibration:
    """Fit a logistic curve to held-out margins (Platt, 1999).

    The targets are `(N₊ + 1) / (N₊ + 2)` and `1 / (N₋ + 2)`, rather than 1 and 0.
    """
    score = Calibration(scale=scale).log_odds(margin)
    centre, spread = float(np.median(score)), float(score.std()) or 1.0
    counts = np.bincount(label, weight)
    target = np.where(label, (counts[1] + 1) / (counts[1] + 2), 1 / (counts[0] + 2))
    curve = LogisticRegression(C=1e6, tol=1e-8, max_iter=1000).fit(
        np.tile((score - centre) / spread, 2)[:, None],
        np.repeat([1, 0], len(label)),
        np.concatenate([weight * target, weight * (1 - target)]),
    )
    slope, at_centre = float(curve.coef_[0, 0]), float(np.asarray(curve.intercept_)[0])
    if slope < LEAST_SLOPE:
        slope, at_centre = LEAST_SLOPE, math.log(counts[1] / counts[0])
    return Calibration(slope / spread, at_centre - slope * centre / spread, scale)
