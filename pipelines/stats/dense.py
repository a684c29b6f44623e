"""Imputes and one-hot encodes features for methods that need a dense numeric matrix."""

from collections.abc import Callable

import numpy as np

from ...udfs.encoding import Feature
from ...udfs.steps import Densify


def fill_and_one_hot(
    features: tuple[Feature, ...],
    values: np.ndarray,
    centre: Callable[[np.ndarray], float] = np.median,
) -> Densify:
    """Return a step that imputes each number with its `centre` and one-hot encodes categories."""
    is_missing = np.isnan(values)
    is_number = np.array([feature.categories is None for feature in features])
    numbers = np.flatnonzero(is_number & ~is_missing.all(axis=1))
    counts = [feature.codes for feature in features]
    return Densify(
        numbers,
        fills=np.array(
            [centre(values[index][~is_missing[index]].astype(float)) for index in numbers]
        ),
        gaps=numbers[is_missing[numbers].any(axis=1)],
        categorical=np.repeat(np.arange(len(features)), counts),
        codes=np.concatenate([np.arange(count) for count in counts]),
    )
