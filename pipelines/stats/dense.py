"""Lays features out for methods that take no gaps and no categories."""

from collections.abc import Callable

import numpy as np

from ...udfs.encoding import Feature
from ...udfs.steps import Densify


def fill_and_one_hot(
    features: tuple[Feature, ...],
    values: np.ndarray,
    centre: Callable[[np.ndarray], float] = np.median,
) -> Densify:
    """Fill each number's gaps with the centre of its known values, and one-hot the categories."""
    is_missing = np.isnan(values)
    is_number = np.array([feature.categories is None for feature in features])
    numbers = np.flatnonzero(is_number & ~is_missing.all(axis=1))
    counts = [feature.codes for feature in features]
    return Densify(
        numbers,
        fills=np.array([centre(values[at][~is_missing[at]].astype(float)) for at in numbers]),
        gaps=numbers[is_missing[numbers].any(axis=1)],
        categorical=np.repeat(np.arange(len(features)), counts),
        codes=np.concatenate([np.arange(count) for count in counts]),
    )
