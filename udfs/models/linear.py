"""Weighted sums, added in one fixed order so that no batch size changes a row's last bit."""

from dataclasses import dataclass

import numpy as np

from ..compiled import compiled

BLOCK = 512


@dataclass(frozen=True, eq=False)
class Linear:
    """Computes `weights @ features + bias`. A model has one row of weights, and a step several."""

    weights: np.ndarray
    bias: np.ndarray

    def apply(self, features: np.ndarray) -> np.ndarray:
        if len(features) != self.weights.shape[1]:
            raise ValueError(f"Expected {self.weights.shape[1]} features, not {len(features)}.")
        sums = np.repeat(self.bias.astype(float)[:, None], features.shape[1], axis=1)
        weights = np.ascontiguousarray(self.weights, float)
        _add_products(weights, np.ascontiguousarray(features, float), sums)
        return sums

    def margin(self, features: np.ndarray) -> np.ndarray:
        return self.apply(features)[0]


@compiled
def _add_products(weights: np.ndarray, features: np.ndarray, sums: np.ndarray) -> None:
    for start in range(0, features.shape[1], BLOCK):
        for output in range(len(weights)):
            totals = sums[output, start : start + BLOCK]
            for feature in range(len(features)):
                weight, values = weights[output, feature], features[feature, start : start + BLOCK]
                if weight:
                    for row in range(len(totals)):
                        totals[row] += weight * values[row]


def sum_of_squares(features: np.ndarray) -> np.ndarray:
    return Linear(np.ones((1, len(features))), np.zeros(1)).margin(np.square(features, dtype=float))
