"""Fitted preparations of a matrix that has one row per feature and one column per record."""

from dataclasses import dataclass

import numpy as np

from .models.linear import Linear, sum_of_squares
from .models.network import Network


@dataclass(frozen=True, eq=False)
class Logarithm:
    """`log10(x + 0.00001)` of some features. A negative value counts as 0."""

    positions: np.ndarray

    def apply(self, features: np.ndarray) -> np.ndarray:
        logged = features.astype(float)
        logged[self.positions] = np.log10(np.maximum(logged[self.positions], 0) + 1e-5)
        return logged


@dataclass(frozen=True, eq=False)
class Estimate:
    """Better fills for some of the numbers, from all of them once they are plainly filled."""

    positions: np.ndarray
    model: Linear | Network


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
    estimates: tuple[Estimate, ...] = ()

    def apply(self, features: np.ndarray) -> np.ndarray:
        is_missing = np.isnan(features[self.numbers])
        filled = np.where(is_missing, self.fills[:, None], features[self.numbers].astype(float))
        numbers = filled.copy() if self.estimates else filled
        for estimate in self.estimates:
            at = estimate.positions
            numbers[at] = np.where(is_missing[at], estimate.model.apply(filled), filled[at])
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
    """Moves some columns along a rising line through points. Gaps stay gaps."""

    positions: np.ndarray
    before: tuple[np.ndarray, ...]
    after: tuple[np.ndarray, ...]

    def apply(self, features: np.ndarray) -> np.ndarray:
        moved = features.astype(float)
        for at, before, after in zip(self.positions, self.before, self.after, strict=True):
            moved[at] = np.where(np.isnan(moved[at]), np.nan, np.interp(moved[at], before, after))
        return moved


@dataclass(frozen=True, eq=False)
class Prototypes:
    """Each record as a mixture of a few points, weighted by the softmax of minus its distances."""

    points: np.ndarray

    def apply(self, features: np.ndarray) -> np.ndarray:
        distances = np.sqrt([sum_of_squares(features - point[:, None]) for point in self.points])
        nearness = np.exp(distances.min(axis=0) - distances)
        mixing = Linear(self.points.T, np.zeros(len(features)))
        return mixing.apply(nearness / sum(nearness))


Step = Logarithm | Densify | Rescale | UnitLength | Keep | Remap | Linear | Prototypes


def prepared(steps: tuple[Step, ...], features: np.ndarray) -> np.ndarray:
    for step in steps:
        features = step.apply(features)
    return features


def unmixed(steps: tuple[Step, ...]) -> int:
    """How many steps come before the first that mixes columns with each other."""
    is_mixing = [isinstance(step, UnitLength | Linear | Prototypes) for step in steps]
    return [*is_mixing, True].index(True)


def sources(steps: tuple[Step, ...], features: int) -> np.ndarray:
    """The feature that each column stands for after these steps, which keep columns apart."""
    source = np.arange(features)
    for step in steps:
        if isinstance(step, Densify):
            source = source[np.concatenate([step.numbers, step.gaps, step.categorical])]
        elif isinstance(step, Keep):
            source = source[step.positions]
    return source
