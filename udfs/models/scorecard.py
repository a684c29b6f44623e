"""A model that can be read as a table: one bin of each feature, whose effects add up."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Cells:
    """Sorts one feature's values: by interval or category, then by special code, then missing."""

    position: int  # among the model's features
    edges: np.ndarray | None  # each the lowest value of an interval; None for a category
    values: int  # how many intervals or categories there are
    special: int | None = None  # the position of the feature that holds its special codes
    special_codes: int = 0

    @property
    def count(self) -> int:
        return self.values + self.special_codes + 1

    def of(self, features: np.ndarray) -> np.ndarray:
        values = features[self.position]
        cell = values if self.edges is None else np.searchsorted(self.edges, values, "right")
        otherwise = self.count - 1
        if self.special is not None:
            code = features[self.special]
            otherwise = np.where(np.isnan(code), otherwise, self.values + code)
        return np.where(np.isnan(values), otherwise, cell).astype(np.intp)


@dataclass(frozen=True, eq=False)
class Characteristic:
    """One feature's part of a scorecard."""

    cells: Cells
    bins: np.ndarray  # of each cell
    effects: np.ndarray  # of each bin on the margin, which are 0 for the average training record
    counts: np.ndarray  # of each bin: the favourable and the adverse training records

    def effect(self, features: np.ndarray) -> np.ndarray:
        return self.effects[self.bins][self.cells.of(features)]


@dataclass(frozen=True, eq=False)
class Scorecard:
    base: float
    characteristics: tuple[Characteristic, ...]

    def margin(self, features: np.ndarray) -> np.ndarray:
        margin = np.full(features.shape[1], self.base)
        for characteristic in self.characteristics:
            margin += characteristic.effect(features)
        return margin

    def contributions(self, features: np.ndarray) -> np.ndarray:
        sizes = np.zeros(features.shape)
        for characteristic in self.characteristics:
            sizes[characteristic.cells.position] = characteristic.effect(features)
        return sizes
