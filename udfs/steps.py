"""Fitted preprocessing steps, on a matrix with one row per feature and one column per record."""

from dataclasses import dataclass

import numpy as np

from .models.linear import Linear, sum_of_squares
from .models.network import Network


@dataclass(frozen=True, eq=False)
class Logarithm:
    """Takes `log10(x + 0.00001)` of some features. A negative value counts as 0."""

    positions: np.ndarray

    def apply(self, features: np.ndarray) -> np.ndarray:
        logged = features.astype(float)
        logged[self.positions] = np.log10(np.maximum(logged[self.positions], 0) + 1e-5)
        return logged


@dataclass(frozen=True, eq=False)
class Estimate:
    """Imputes some of the numbers with a model, which reads all of them filled with constants."""

    positions: np.ndarray
    model: Linear | Network


@dataclass(frozen=True, eq=False)
class Densify:
    """Outputs the imputed numbers, then missing-value indicators, then one-hot categories.

    A missing, rare or unseen category is 0 in all of its feature's one-hot columns.
    """

    numbers: np.ndarray
    fills: np.ndarray
    gaps: np.ndarray  # the numbers that get a missing-value indicator
    categorical: np.ndarray  # with `codes`: one pair for each one-hot column
    codes: np.ndarray
    estimates: tuple[Estimate, ...] = ()

    def apply(self, features: np.ndarray) -> np.ndarray:
        is_missing = np.isnan(features[self.numbers])
        filled = np.where(is_missing, self.fills[:, None], features[self.numbers].astype(float))
        numbers = filled.copy() if self.estimates else filled
        for estimate in self.estimates:
            rows = estimate.positions
            numbers[rows] = np.where(is_missing[rows], estimate.model.apply(filled), filled[rows])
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


@dataclass(frozen=True, eq=False)
class Remap:
    """Maps some features through a rising piecewise-linear function. NaN stays NaN."""

    positions: np.ndarray
    before: tuple[np.ndarray, ...]
    after: tuple[np.ndarray, ...]

    def apply(self, features: np.ndarray) -> np.ndarray:
        moved = features.astype(float)
        for position, before, after in zip(self.positions, self.before, self.after, strict=True):
            values = moved[position]
            moved[position] = np.where(np.isnan(values), np.nan, np.interp(values, before, after))
        return moved


@dataclass(frozen=True, eq=False)
class Prototypes:
    """Replaces each record by a mixture of `points`, weighted by `softmax(-distance)`."""

    points: np.ndarray

    def apply(self, features: np.ndarray) -> np.ndarray:
        distances = np.sqrt([sum_of_squares(features - point[:, None]) for point in self.points])
        nearness = np.exp(distances.min(axis=0) - distances)
        mixing = Linear(self.points.T, np.zeros(len(features)))
        return mixing.apply(nearness / sum(nearness))


Step = Logarithm | Densify | Rescale | UnitLength | Keep | Remap | Linear | Prototypes


def prepared(steps: tuple[Step, ...], features: np.ndarray) -> np.ndarray:
    """Apply the steps in order."""
    for step in steps:
        features = step.apply(features)
    return features


def unmixed(steps: tuple[Step, ...]) -> int:
    """Return the number of steps before the first that mixes columns with each other."""
    is_mixing = [isinstance(step, UnitLength | Linear | Prototypes) for step in steps]
    return [*is_mixing, True].index(True)


def sources(steps: tuple[Step, ...], features: int) -> np.ndarray:
    """Return the feature that each column comes from after these steps, which must not mix any."""
    source = np.arange(features)
    for step in steps:
        if isinstance(step, Densify):
            source = source[np.concatenate([step.numbers, step.gaps, step.categorical])]
        elif isinstance(step, Keep):
            source = source[step.positions]
    return source
