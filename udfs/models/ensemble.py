"""Several models that each have a weighted vote."""

from dataclasses import dataclass

import numpy as np

from .forest import Forest
from .kernel_machine import KernelMachine
from .linear import Linear
from .network import Autoencoder, Network
from .scorecard import Scorecard

type Model = Forest | Linear | KernelMachine | Network | Autoencoder | Scorecard | Ensemble


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A member votes to flag when its margin is above `cut`. The weights add up to 1."""

    members: tuple[Model, ...]
    weights: np.ndarray
    cut: float = 0

    def margin(self, features: np.ndarray) -> np.ndarray:
        return self._mean(self._margins(features))

    def votes(self, features: np.ndarray) -> np.ndarray:
        """Return the share of the vote that is for a flag."""
        return self._mean(self._margins(features) > self.cut)

    def _margins(self, features: np.ndarray) -> np.ndarray:
        return np.stack([member.margin(features) for member in self.members])

    def _mean(self, by_member: np.ndarray) -> np.ndarray:
        return Linear(self.weights[None], np.zeros(1)).margin(by_member)
