"""Calibrates a model's margin to a probability in the population, whatever it was fitted on."""

import math
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from ...udfs.decisions import Calibration, Scale
from .methods.method import Learned, Problem

# A model that says nothing gets the base rate, but its order is never reversed or lost.
LEAST_SLOPE = 1e-3
SIGNIFICANT_GAIN = 5.99  # the 95th percentile of chi-squared with two degrees of freedom


def calibrate(learned: Learned, problem: Problem) -> Calibration:
    """Apply Platt scaling, unless held-out rows show that the model is calibrated already."""
    held = learned.held_out(problem)
    label, margin = held.rows.label, held.margin
    if not learned.is_calibrated or problem.is_rebalanced:
        return platt_scaling(margin, learned.scale, label, held.rows.sampling_weight)
    sampling = undo_sampling(problem.rates)
    curve = platt_scaling(margin, "log_odds", label, np.ones(len(label)))
    # A likelihood-ratio test of the slope 1 and the offset 0, among the sampled rows.
    gain = log_loss(margin, label).sum() - log_loss(curve.log_odds(margin), label).sum()
    if 2 * gain < SIGNIFICANT_GAIN:
        return sampling
    return replace(curve, offset=curve.offset + sampling.offset)


def log_loss(log_odds: np.ndarray, label: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, log_odds) - label * log_odds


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
