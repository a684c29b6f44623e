"""Computes a model's quality metrics on weighted rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...udfs.scorer import PROTECTED, REFERENCE

CALIBRATION_BANDS, CURVE_POINTS = 10, 150


@dataclass(frozen=True)
class Outcomes:
    """The labels and scores of test rows. All bootstrap resamples share one sort of them."""

    label: np.ndarray
    probability: np.ndarray  # any score will do for all but the metrics of calibration
    flag: np.ndarray
    exposure: np.ndarray | None = None
    group: np.ndarray | None = None
    review_cost: float | None = None
    miss_cost: float | None = None

    @cached_property
    def _ranks(self) -> np.ndarray:
        """Each row's rank: 0 for the highest probability, and the same for rows that tie."""
        return np.unique(-self.probability, return_inverse=True)[1]

    @cached_property
    def _bands(self) -> np.ndarray:
        """Each row's decile of probability."""
        edges = np.quantile(self.probability, np.arange(1, CALIBRATION_BANDS) / CALIBRATION_BANDS)
        return np.searchsorted(edges, self.probability)

    def metrics(self, weight: np.ndarray) -> dict[str, float]:
        """Return every metric by name, or only the flag rate if no row is adverse."""
        metrics = {"flag_rate": weight @ self.flag / weight.sum()}
        if self.label.any():
            metrics |= self.ranking(weight) | self._calibration(weight) | self._decisions(weight)
            metrics |= self._fairness(weight, metrics["accuracy"])
        return {name: float(value) for name, value in metrics.items()}

    def ranking(self, weight: np.ndarray) -> dict[str, Any]:
        """Return the ROC AUC, the average precision and the Kolmogorov-Smirnov statistic."""
        adverse, favourable = self._by_rank(weight)
        tp, fp = np.cumsum(adverse), np.cumsum(favourable)
        precision = tp / np.maximum(tp + fp, 1e-300)
        return {
            "roc_auc": favourable @ (tp - adverse / 2) / (tp[-1] * fp[-1]),
            "average_precision": adverse @ precision / tp[-1],
            "ks": np.abs(tp / tp[-1] - fp / fp[-1]).max(),
        }

    def curves(self, weight: np.ndarray) -> dict[str, list] | None:
        """Return enough points to draw the ROC, precision-recall and calibration curves."""
        if not self.label.any():
            return None
        tp, fp = map(np.cumsum, self._by_rank(weight))
        recall, false_positive_rate = tp / tp[-1], fp / fp[-1]
        # The points are spread evenly along the ROC curve.
        distances = np.linspace(0, 2, CURVE_POINTS)[:-1]
        ranks = np.unique(np.searchsorted(recall + false_positive_rate, distances))
        ranks = np.union1d(ranks, [len(recall) - 1])
        sizes = np.bincount(self._bands, weight)
        expected = np.bincount(self._bands, weight * self.probability)
        observed = np.bincount(self._bands, weight * self.label)
        used = sizes > 0
        curves = {
            "roc": (np.append(0, false_positive_rate[ranks]), np.append(0, recall[ranks])),
            "precision_recall": (recall[ranks], (tp / (tp + fp))[ranks]),
            "calibration": (expected[used] / sizes[used], observed[used] / sizes[used]),
        }
        return {name: np.column_stack(axes).round(6).tolist() for name, axes in curves.items()}

    def _by_rank(self, weight: np.ndarray) -> list[np.ndarray]:
        """Return the weight of the adverse rows at each rank, and that of the favourable rows."""
        return [np.bincount(self._ranks, weight * (self.label == label)) for label in (1, 0)]

    def _calibration(self, weight: np.ndarray) -> dict[str, Any]:
        share, error = weight / weight.sum(), self.probability - self.label
        return {
            "brier": share @ error**2,
            "calibration_error": np.abs(np.bincount(self._bands, share * error)).sum(),
            "mean_probability": share @ self.probability,
            "adverse_rate": share @ self.label,
        }

    def _decisions(self, weight: np.ndarray) -> dict[str, Any]:
        tn, fp, fn, tp = np.bincount(2 * self.label + self.flag, weight, 4)
        metrics = {
            "accuracy": (tn + tp) / weight.sum(),
            "precision": tp / ((tp + fp) or 1),
            "recall": tp / (tp + fn),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "true_negatives": tn,
            "false_positives": fp,
            "false_negatives": fn,
            "true_positives": tp,
        }
        if self.exposure is not None:
            metrics["missed_amount"] = weight @ (self.exposure * (self.label > self.flag))
        if self.review_cost and self.miss_cost:
            metrics["total_cost"] = self.review_cost * fp + self.miss_cost * fn
        elif self.review_cost:
            metrics["total_cost"] = self.review_cost * (fp + tp) + metrics["missed_amount"]
        return metrics

    def _fairness(self, weight: np.ndarray, accuracy: float) -> dict[str, Any]:
        """Compare the protected group with the reference group, as audits define the metrics."""
        if self.group is None:
            return {}
        cells = np.bincount(4 * self.group + 2 * self.label + self.flag, weight, 12).reshape(
            3, 2, 2
        )
        protected, reference = cells[PROTECTED], cells[REFERENCE]  # by label and flag
        if not (protected[0].sum() and reference[0].sum() and reference[:, 0].sum()):
            return {}
        rate, reference_rate = (table[:, 0].sum() / table.sum() for table in (protected, reference))
        opportunity = protected[0, 0] / protected[0].sum() - reference[0, 0] / reference[0].sum()
        return {
            "disparate_impact": rate / reference_rate,
            "statistical_parity_difference": rate - reference_rate,
            "equal_opportunity_difference": opportunity,
            "responsibility_score": responsibility(accuracy, rate - reference_rate, opportunity),
        }


def responsibility(accuracy: Any, parity: Any, opportunity: Any) -> Any:
    """Return `accuracy - 2 |parity difference| - 2 |equal opportunity difference|`."""
    return accuracy - 2 * abs(parity) - 2 * abs(opportunity)
