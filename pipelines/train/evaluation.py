"""Quality and thresholds. Weights make a sample stand for the records it was drawn from."""

import numpy as np
from sklearn import metrics


def best_f1_threshold(label: np.ndarray, probability: np.ndarray, weight: np.ndarray) -> float:
    """Halfway between the lowest probability worth flagging and the next below it."""
    precision, recall, cuts = metrics.precision_recall_curve(
        label, probability, sample_weight=weight
    )
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-300)
    best = int(np.argmax(f1[:-1]))
    return float((cuts[best] + (cuts[best - 1] if best else 0)) / 2)


def evaluate(
    label: np.ndarray, probability: np.ndarray, flag: np.ndarray, weight: np.ndarray
) -> dict[str, float]:
    adverse, flagged, caught = (float(weight @ rows) for rows in (label, flag, label * flag))
    return {
        "roc_auc": float(metrics.roc_auc_score(label, probability, sample_weight=weight)),
        "average_precision": float(
            metrics.average_precision_score(label, probability, sample_weight=weight)
        ),
        "precision": caught / flagged if flagged else 0.0,
        "recall": caught / adverse,
        "f1": 2 * caught / (adverse + flagged),
        "flag_rate": flagged / float(weight.sum()),
        "adverse_rate": adverse / float(weight.sum()),
        "mean_probability": float(np.average(probability, weights=weight)),
    }
