"""Fitted preparations of a matrix that has one row per feature and one column per record."""

from dataclasses import dataclass

import numpy as np

from .models.linear import Linear, sum_of_squares


@dataclass(frozen=True, eq=False)
class Logarithm:
    """`log10(x + 0.00001)` of some features. A negative value counts as 0."""

    positions: np.ndarray

    def apply(self, features: np.ndarray) -> np.ndarray:
        logged = features.astype(float)
        logged[self.positions] = np.log10(np.maximum(logged[self.positions], 0) + 1e-5)
        return logged


@dataclass(frozen=True, eq=False)
class Densify:
    """The numbers with their gaps filled, then a flag per gap, then a flag per category.

    A missing, rare or unseen category has none of its feature's flags.
    """

    numbers: np.ndarray
    fills: np.ndarray
    gaps: np.ndarray
    categorical: np.ndarray  # with `codes`: one pair for each flag
    codes: np.ndarray
    regression: Linear | None = None  # better fills, from the other numbers once they are filled

    def apply(self, features: np.ndarray) -> np.ndarray:
        numbers = features[self.numbers].astype(float)
        is_missing = np.isnan(numbers)
        numbers = np.where(is_missing, self.fills[:, None], numbers)
        if self.regression:
            numbers = np.where(is_missing, self.regression.apply(numbers), numbers)
        is_category = features[self.categorical] == self.codes[:, None]
        return np.concatenate([numbers, np.isnan(features[self.gaps]), is_category])


@dataclass(frozen=True, eq=False)
class Rescale:
    factors: np.ndarray
    shifts: np.ndarray

    def apply(self, features: np.ndarray) -> np.ndarray:
        return features * self.factors[:, None] + self.shifts[:, None]


@dataclass(frozen=True)
class UnitLength:
    def apply(self, features: np.ndarray) -> np.ndarray:
        lengths = np.sqrt(sum_of_squares(features))
        return features / np.where(lengths > 0, lengths, 1)


@dataclass(frozen=True, eq=False)
class Keep:
    positions: np.ndarray

    def apply(self, features: np.ndarray) -> np.ndarray:
        return features[self.positions]


Step = Logarithm | Densify | Rescale | UnitLength | Keep | Linear


def prepared(steps: tuple[Step, ...], features: np.ndarray) -> np.ndarray:
    for step in steps:
        features = step.apply(features)
    return features
