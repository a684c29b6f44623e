"""A scorer's quality on the test rows, with bootstrap intervals."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..task.recipe import Decision

RESAMPLES = 200
CALIBRATION_BANDS = 10


@dataclass(frozen=True)
class Outcomes:
    """Test rows. The metrics are computed here so that all resamples can share one sort."""

    label: np.ndarray
    probability: np.ndarray
    flag: np.ndarray
    stake: np.ndarray | None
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
        found = self._ranking(weight) | self._calibration(weight) | self._decisions(weight)
        return {name: float(value) for name, value in found.items()}

    def _ranking(self, weight: np.ndarray) -> dict[str, Any]:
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
            "flag_rate": (caught + alarms) / weight.sum(),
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


def evaluate(outcomes: Outcomes, weight: np.ndarray, seed: int) -> dict[str, Any]:
    """Each metric, and under `intervals` its 95% range over a Bayesian bootstrap (Rubin, 1981).

    That draws a weight for each row, so no resample can lose a rare class altogether.
    """
    random = np.random.default_rng(seed)
    draws = [
        outcomes.metrics(weight * random.exponential(size=len(weight))) for _ in range(RESAMPLES)
    ]
    intervals = {
        name: np.quantile([draw[name] for draw in draws], [0.025, 0.975]).tolist()
        for name in draws[0]
    }
    return {**outcomes.metrics(weight), "intervals": intervals}
