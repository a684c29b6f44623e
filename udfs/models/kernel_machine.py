"""A support vector machine with a polynomial or a Gaussian kernel."""

from dataclasses import dataclass

import numpy as np

from .linear import Linear, sum_of_squares

BLOCK = 256


@dataclass(frozen=True, eq=False)
class KernelMachine:
    """The margin is a linear `combination` of a row's kernel values with the support vectors.

    The kernel is `(gamma u·x + constant)^degree` or, with no degree, `exp(-gamma |u - x|²)`.
    """

    support_vectors: np.ndarray
    combination: Linear
    gamma: float
    degree: int | None = None
    constant: float = 0

    def margin(self, features: np.ndarray) -> np.ndarray:
        vectors = self.support_vectors
        if self.degree:
            inner = Linear(self.gamma * vectors, np.full(len(vectors), self.constant))
        else:
            inner = Linear(2 * self.gamma * vectors, -self.gamma * sum_of_squares(vectors.T))
        margins = np.empty(features.shape[1])
        for start in range(0, len(margins), BLOCK):
            block = features[:, start : start + BLOCK]
            products = inner.apply(block)
            if self.degree:
                similarities = products**self.degree
            else:
                similarities = np.exp(np.minimum(products - self.gamma * sum_of_squares(block), 0))
            margins[start : start + BLOCK] = self.combination.margin(similarities)
        return margins
