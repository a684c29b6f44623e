"""Fixes the decision at training. Weights make a sample stand for the records it was drawn from."""

import numpy as np
from sklearn.metrics import precision_recall_curve

from ...udfs.decisions import Cutoff, Stake
from ..errors import InputError
from ..task.recipe import Decision


def choose_cutoff(
    decision: Decision,
    stake: Stake | None,
    label: np.ndarray,
    probability: np.ndarray,
    weight: np.ndarray,
) -> Cutoff:
    """From the task's own figures, or else from validation rows."""
    if decision.threshold:
        return Cutoff(decision.threshold)
    if decision.by_cost and decision.review_cost:
        if decision.miss_cost:
            return Cutoff(decision.review_cost / (decision.review_cost + decision.miss_cost))
        return Cutoff(decision.review_cost, stake)
    precision, recall, cuts = precision_recall_curve(label, probability, sample_weight=weight)
    precision, recall = precision[:-1], recall[:-1]
    if decision.precision:
        if precision.max() < decision.precision:
            raise InputError(
                f"decision.precision: this model reaches {precision.max():.3f} at best on the "
                "validation rows. Ask for less."
            )
        lowest = np.argmax(precision >= decision.precision)
    elif decision.flag_rate:
        at_each = np.bincount(np.searchsorted(cuts, probability), weight)
        lowest = np.argmin(
            np.abs(np.cumsum(at_each[::-1])[::-1] / weight.sum() - decision.flag_rate)
        )
    else:
        lowest = np.argmax(precision * recall / np.maximum(precision + recall, 1e-300))
    # Halfway to the next probability below, so that no row sits right on the threshold.
    return Cutoff(float((cuts[lowest] + (cuts[lowest - 1] if lowest else 0)) / 2))
