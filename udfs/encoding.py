"""Turns records into the numbers that a model reads, the same way in training and scoring."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .expressions.casts import as_text

LARGEST = np.finfo(np.float32).max
# Three zeros after a mark may be thousands.
_WHOLE = re.compile(r"\+?(-?)0*(\d+)(?:[.,](?!000$)0+)?", re.ASCII)
_FRACTION = re.compile(r"(-?\d+\.\d*[1-9])0*", re.ASCII)


def category_key(value: str) -> str:
    """What the spellings of one category share: `Car` is `car`, and `05` and `5.0` are `5`."""
    if number := _WHOLE.fullmatch(value) or _FRACTION.fullmatch(value):
        return "".join(number.groups())
    return " ".join(unicodedata.normalize("NFKC", value).casefold().split())


@dataclass(frozen=True)
class Feature:
    """One input column. A category becomes its position in `categories`, however spelled."""

    name: str
    stored_as: str  # its Spark type in `records`
    categories: tuple[str, ...] | None = None
    is_pooled: bool = False  # the categories count as one, against all other values
    # For a model that compares doubles: the values, in order, above which a split goes right.
    cuts: tuple[float, ...] = ()
    zero_is_missing: bool = False

    @cached_property
    def thresholds(self) -> np.ndarray:
        """For each of `cuts`, the float32 that an encoded value reaches just if it is above it."""
        thresholds = np.array(self.cuts, np.float32)
        for at, cut in enumerate(self.cuts):
            while float(thresholds[at]) <= cut or (at and thresholds[at] <= thresholds[at - 1]):
                least = max(thresholds[at], thresholds[max(at - 1, 0)])
                thresholds[at] = np.nextafter(least, np.float32(np.inf))
        return thresholds

    @property
    def codes(self) -> int:
        """How many positions its categories take."""
        return len(set(self._positions.values()))

    @cached_property
    def _positions(self) -> dict[str, int]:
        categories = self.categories or ()
        exact = {category: 0 if self.is_pooled else at for at, category in enumerate(categories)}
        return {category_key(category): at for category, at in exact.items()} | exact

    def _position(self, value: str) -> float:
        position = self._positions.get(value.casefold())
        return self._positions.get(category_key(value), np.nan) if position is None else position

    def encode(self, column: Any) -> np.ndarray:
        """Float32 values: NaN where one is missing, or is a category unknown to training."""
        if self.cuts:
            return self._on_their_sides(column.to_numpy(float, na_value=np.nan))
        if self.categories is None:
            with np.errstate(over="ignore"):
                return np.clip(column.to_numpy(np.float32, na_value=np.nan), -LARGEST, LARGEST)
        codes, distinct = pd.factorize(column)
        positions = [self._position(value) for value in distinct]
        # A null has the code -1, which picks the NaN at the end.
        return np.array([*positions, np.nan], np.float32)[codes]

    def _on_their_sides(self, values: np.ndarray) -> np.ndarray:
        """Round to float32, but never across a cut."""
        rank = np.searchsorted(self.cuts, values)
        lows = np.append(-LARGEST, self.thresholds)
        highs = np.append(np.nextafter(self.thresholds, -LARGEST), LARGEST)
        rounded = values.clip(lows[rank], highs[rank]).astype(np.float32)
        return np.where(values == 0, np.nan, rounded) if self.zero_is_missing else rounded


def encode(features: tuple[Feature, ...], records: pd.DataFrame) -> np.ndarray:
    """A matrix with one row per feature and one column per record."""
    return np.stack([feature.encode(records[feature.name]) for feature in features])


def as_sent(features: tuple[Feature, ...], records: Any, more: Sequence[str] = ()) -> pd.DataFrame:
    """Convert stored records to what a scorer takes: doubles, and text for categories."""
    types = {f.name: pa.float64() if f.categories is None else pa.string() for f in features}
    columns = {name: model_input(type, records[name]) for name, type in types.items()}
    columns |= {name: records[name] for name in more}
    return pa.table(columns).to_pandas(split_blocks=True, use_threads=False)


def model_input(type: pa.DataType, stored: pa.Array) -> pa.Array:
    """Convert a column to text or to floats, whose pandas type no batch's nulls can change."""
    if type != pa.string():
        return stored.cast(pa.float64(), safe=False).cast(type, safe=False)
    return stored if pa.types.is_dictionary(stored.type) else as_text(stored)
