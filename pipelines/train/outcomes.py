"""Every metric of quality, for rows that each have a weight."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...udfs.scorer import PROTECTED, REFERENCE
from ..audit.metrics import responsibility
from ..task.recipe import Decision

CALIBRATION_BANDS = 10


@dataclass(frozen=True)
class Outcomes:
    """Test rows. The metrics are computed here so that all resamples can share one sort."""

    label: np.ndarray
    probability: np.ndarray  # any score will do for all but the metrics of calibration
    flag: np.ndarray
    stake: np.ndarray | None
    side: np.ndarray | None
    costs: Decision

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
        adverse = np.bincount(self._ranks, weight * self.label)
        favourable = np.bincount(self._ranks, weight * (1 - self.label))
        caught, alarms = np.cumsum(adverse), np.cumsum(favourable)
        return {
            "roc_auc": favourable @ (caught - adverse / 2) / (caught[-1] * alarms[-1]),
            "average_precision": adverse
            @ (caught / np.maximum(caught + alarms, 1e-300))
            / caught[-1],
            "ks": np.abs(caught / caught[-1] - alarms / alarms[-1]).max(),
        }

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
        if self.stake is not None:
            found["missed_amount"] = weight @ (self.stake * (self.label > self.flag))
        if self.costs.review_cost and self.costs.miss_cost:
            found["total_cost"] = self.costs.review_cost * alarms + self.costs.miss_cost * missed
        elif self.costs.review_cost:
            found["total_cost"] = (
                self.costs.review_cost * (alarms + caught) + found["missed_amount"]
            )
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
