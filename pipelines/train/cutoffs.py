"""Chooses the decision threshold at training, with rows weighted to represent the population."""

import numpy as np
from sklearn.metrics import precision_recall_curve

from ...udfs.decisions import Calibration, Cutoff, Exposure
from ..errors import InputError
from ..task.policy import Decision
from .methods.method import HeldOut

DEFAULT_ANOMALY_RATE = 0.01
# A normal distribution's median absolute deviation, in standard deviations.
MAD_OF_NORMAL = 0.6745


def stated_cutoff(
    decision: Decision, exposure: Exposure | None, calibration: Calibration | None
) -> Cutoff | None:
    """Return the cutoff that follows from the task's settings, unless it takes held-out rows."""
    if not calibration:
        return None
    if decision.threshold:
        return Cutoff(decision.threshold)
    if decision.as_fitted:
        middle = np.array([0.5 if calibration.scale == "vote" else 0]) + 1e-9  # a tie passes
        return Cutoff(float(calibration.probability(middle)[0]))
    if decision.by_cost and decision.review_cost:
        if decision.miss_cost:
            return Cutoff(decision.review_cost / (decision.review_cost + decision.miss_cost))
        return Cutoff(decision.review_cost, "expected_loss", exposure)
    return None


def choose_cutoff(
    decision: Decision, exposure: Exposure | None, calibration: Calibration | None, held: HeldOut
) -> Cutoff:
    """Return the cutoff that the task's settings state, or else choose one on held-out rows."""
    if stated := stated_cutoff(decision, exposure, calibration):
        return stated
    if decision.z_score or not calibration:
        return Cutoff(_anomaly_threshold(decision, held), "anomaly_score")
    probability, weight = calibration.probability(held.margin), held.rows.sampling_weight
    if decision.flag_rate:
        return Cutoff(threshold_for(decision.flag_rate, probability, weight))
    precision, recall, thresholds = precision_recall_curve(
        held.rows.label, probability, sample_weight=weight
    )
    precision, recall = precision[:-1], recall[:-1]
    if not decision.precision:
        f1 = precision * recall / np.maximum(precision + recall, 1e-300)
        return Cutoff(_just_below(thresholds, np.argmax(f1)))
    if precision.max() < decision.precision:
        raise InputError(
            f"decision.precision: this model reaches {precision.max():.3f} at best on the "
            "validation rows. Ask for less."
        )
    return Cutoff(_just_below(thresholds, np.argmax(precision >= decision.precision)))


def flags(cutoff: Cutoff, calibration: Calibration, held: HeldOut) -> np.ndarray:
    exposure = held.rows.exposure if cutoff.exposure else 1
    return calibration.probability(held.margin) * exposure >= cutoff.threshold


def threshold_for(flag_rate: float, scores: np.ndarray, weight: np.ndarray) -> float:
    """Return the threshold that flags nearest to this share of the weight."""
    distinct, rank = np.unique(scores, return_inverse=True)
    at_or_above = np.cumsum(np.bincount(rank, weight)[::-1])[::-1] / weight.sum()
    return _just_below(distinct, np.argmin(np.abs(at_or_above - flag_rate)))


def _just_below(scores: np.ndarray, lowest: np.intp) -> float:
    """Return a threshold halfway from `scores[lowest]` to the score below, so that no row ties."""
    if lowest == 0:
        return float(scores[0] - abs(scores[0]) / 2)
    return float((scores[lowest] + scores[lowest - 1]) / 2)


def _anomaly_threshold(decision: Decision, held: HeldOut) -> float:
    """Return the threshold on the margin for a flag rate, or for a robust z-score."""
    if decision.threshold or decision.precision or decision.by_cost:
        raise InputError("With no labels there is no probability. Decide by flag_rate or z_score.")
    if not decision.z_score:
        rate = decision.flag_rate or DEFAULT_ANOMALY_RATE
        return threshold_for(rate, held.margin, held.rows.sampling_weight)
    errors = held.margin[held.rows.label == 0]
    spread = np.median(np.abs(errors - np.median(errors))) / MAD_OF_NORMAL
    return float(np.nextafter(np.median(errors) + decision.z_score * spread, np.inf))
