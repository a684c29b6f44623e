"""Every metric of quality, for rows that each have a weight."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...udfs.scorer import PROTECTED, REFERENCE

CALIBRATION_BANDS, CURVE_POINTS = 10, 150


@dataclass(frozen=True)
class Outcomes:
    """Test rows. The metrics are computed here so that all resamples can share one sort."""

    label: np.ndarray
    probability: np.ndarray  # any score will do for all but the metrics of calibration
    flag: np.ndarray
    exposure: np.ndarray | None = None
    side: np.ndarray | None = None
    review_cost: float | None = None
    miss_cost: float | None = None

    @cached_property
    def _ranks(self) -> np.ndarray:
        """0 for the highest probability, and the same for rows that tie."""
        return np.unique(-self.probability, return_inverse=True)[1]

    @cached_property
    def _bands(self) -> np.ndarray:
        edges = np.quantile(self.probability, np.arange(1, CALIBRATION_BANDS) / CALIBRATION_BANDS)
        return np.searchsorted(edges, self.probability)

    def metrics(self, weight: np.ndarray) -> dict[str, float]:
        found = {"flag_rate": weight @ self.flag / weight.sum()}
        if self.label.any():
            found |= self.ranking(weight) | self._calibration(weight) | self._decisions(weight)
            found |= self._fairness(weight, found["accuracy"])
        return {name: float(value) for name, value in found.items()}

    def ranking(self, weight: np.ndarray) -> dict[str, Any]:
        adverse, favourable = self._by_rank(weight)
        caught, alarms = np.cumsum(adverse), np.cumsum(favourable)
        return {
            "roc_auc": favourable @ (caught - adverse / 2) / (caught[-1] * alarms[-1]),
            "average_precision": adverse
            @ (caught / np.maximum(caught + alarms, 1e-300))
            / caught[-1],
            "ks": np.abs(caught / caught[-1] - alarms / alarms[-1]).max(),
        }

    def curves(self, weight: np.ndarray) -> dict[str, list] | None:
        """Enough points to draw each, spread evenly along the ROC curve."""
        if not self.label.any():
            return None
        caught, alarms = map(np.cumsum, self._by_rank(weight))
        recall, false_rate = caught / caught[-1], alarms / alarms[-1]
        at = np.unique(np.searchsorted(recall + false_rate, np.linspace(0, 2, CURVE_POINTS)[:-1]))
        at = np.union1d(at, [len(recall) - 1])
        sizes, means, rates = (
            np.bincount(self._bands, weight * own) for own in (1, self.probability, self.label)
        )
        points = {
            "roc": (np.append(0, false_rate[at]), np.append(0, recall[at])),
            "precision_recall": (recall[at], (caught / (caught + alarms))[at]),
            "calibration": (
                means[sizes > 0] / sizes[sizes > 0],
                rates[sizes > 0] / sizes[sizes > 0],
            ),
        }
        return {name: np.column_stack(own).round(6).tolist() for name, own in points.items()}

    def _by_rank(self, weight: np.ndarray) -> list[np.ndarray]:
        """The weight of the adverse rows at each rank, and of the favourable."""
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
        passed, alarms, missed, caught = np.bincount(2 * self.label + self.flag, weight, 4)
        found = {
            "accuracy": (passed + caught) / weight.sum(),
            "precision": caught / ((caught + alarms) or 1),
            "recall": caught / (caught + missed),
            "f1": 2 * caught / (2 * caught + alarms + missed),
            "true_negatives": passed,
            "false_positives": alarms,
            "false_negatives": missed,
            "true_positives": caught,
        }
        if self.exposure is not None:
            found["missed_amount"] = weight @ (self.exposure * (self.label > self.flag))
        if self.review_cost and self.miss_cost:
            found["total_cost"] = self.review_cost * alarms + self.miss_cost * missed
        elif self.review_cost:
            found["total_cost"] = self.review_cost * (alarms + caught) + found["missed_amount"]
        return found

    def _fairness(self, weight: np.ndarray, accuracy: float) -> dict[str, Any]:
        """Of the mitigation's protected side against its reference, as audits define them."""
        if self.side is None:
            return {}
        cells = np.bincount(4 * self.side + 2 * self.label + self.flag, weight, 12).reshape(3, 2, 2)
        own, other = cells[PROTECTED], cells[REFERENCE]  # by label and flag
        if not (own[0].sum() and other[0].sum() and other[:, 0].sum()):
            return {}
        rate, reference_rate = (side[:, 0].sum() / side.sum() for side in (own, other))
        opportunity = own[0, 0] / own[0].sum() - other[0, 0] / other[0].sum()
        return {
            "disparate_impact": rate / reference_rate,
            "statistical_parity_difference": rate - reference_rate,
            "equal_opportunity_difference": opportunity,
            "responsibility_score": responsibility(accuracy, rate - reference_rate, opportunity),
        }


def responsibility(accuracy: Any, parity: Any, opportunity: Any) -> Any:
    return accuracy - 2 * abs(parity) - 2 * abs(opportunity)
