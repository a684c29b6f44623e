"""Dense neural networks, scored from their weights."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from .linear import Linear, sum_of_squares

Activation = Literal["relu", "elu"]


@dataclass(frozen=True, eq=False)
class Network:
    """Layers with one activation between them, and none after the last."""

    layers: tuple[Linear, ...]
    activation: Activation

    def apply(self, features: np.ndarray) -> np.ndarray:
        for layer in self.layers[:-1]:
            sums = layer.apply(features)
            features = np.maximum(sums, 0)
            if self.activation == "elu":
                features += np.expm1(np.minimum(sums, 0))
        return self.layers[-1].apply(features)

    def margin(self, features: np.ndarray) -> np.ndarray:
        return self.apply(features)[0]


@dataclass(frozen=True, eq=False)
class Autoencoder:
    """A network whose margin is a row's mean squared reconstruction error."""

    network: Network

    def errors(self, features: np.ndarray) -> np.ndarray:
        """Return each column's part of the margin."""
        return np.square(features - self.network.apply(features)) / len(features)

    def margin(self, features: np.ndarray) -> np.ndarray:
        return sum_of_squares(features - self.network.apply(features)) / len(features)
