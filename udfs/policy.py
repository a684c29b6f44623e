"""What a model version has beside its scorer: rules, a scale of points, grades and wording."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from .arrow import pc
from .expressions.hashing import xxhash64
from .reasons import Reasons

EXTREME = 1e-15  # a probability of 0 or 1 would have endless points


class Points(NamedTuple):
    """`points + double * log2(odds of a favourable outcome / odds)`, within any range."""

    points: float
    odds: float
    double: float
    range: tuple[float, float] | None = None

    def of(self, probability: np.ndarray) -> np.ndarray:
        probability = probability.clip(EXTREME, 1 - EXTREME)
        doublings = np.log2((1 - probability) / probability) - math.log2(self.odds)
        return (self.points + self.double * doublings).clip(*(self.range or (-np.inf, np.inf)))


@dataclass(frozen=True)
class Policy:
    reasons: Reasons = field(default_factory=Reasons)  # which has the rules' names too
    scale: Points | None = None
    grades: Mapping[str, float] = field(default_factory=dict)  # each one's highest probability

    def points(self, probability: np.ndarray) -> pa.Array:
        if not self.scale:
            return pa.nulls(len(probability), pa.float64())
        return pa.array(self.scale.of(probability), from_pandas=True)

    def grade(self, probability: np.ndarray) -> pa.Array:
        if not self.grades:
            return pa.nulls(len(probability), pa.string())
        names = sorted(self.grades, key=lambda name: self.grades[name])
        position = np.searchsorted([self.grades[name] for name in names], probability)
        return pa.array(names).take(pa.array(position, mask=np.isnan(probability)))


@dataclass(frozen=True, eq=False)
class ValueList:
    """A long list. Arrow's `is_in` would hash all of it again for every batch."""

    values: pa.Array

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray, pa.Array]:
        values = _in_one_case(self.values)
        hashes = xxhash64(values).to_numpy()
        order = np.argsort(hashes)
        return hashes[order], order, values.take(order)

    def has(self, column: pa.Array) -> pa.Array:
        return pa.array(self.positions(column) >= 0)

    def positions(self, column: pa.Array) -> np.ndarray:
        """Return where each value is in the list, in any letter case, or else -1."""
        if not len(self.values):
            return np.full(len(column), -1)
        (hashes, order, values), column = self._sorted, _in_one_case(column)
        nearest = np.searchsorted(hashes, xxhash64(column).to_numpy()).clip(max=len(hashes) - 1)
        is_same = pc.equal(values.take(nearest), column).fill_null(False)
        return np.where(is_same.to_numpy(zero_copy_only=False), order[nearest], -1)


def _in_one_case(values: pa.Array) -> pa.Array:
    return pc.utf8_lower(values) if values.type == pa.string() else values
