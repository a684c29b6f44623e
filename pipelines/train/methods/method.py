"""What every method is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....udfs.scorer import Model


@dataclass(frozen=True)
class Matrix:
    """Labelled rows, one per record as the libraries want them."""

    values: np.ndarray
    label: np.ndarray
    weight: np.ndarray | None = None


@dataclass(frozen=True)
class Problem:
    fit: Matrix
    validation: Matrix
    names: list[str]  # the feature that each column holds, or "" for one that is made up
    is_categorical: list[bool]
    is_rebalanced: bool
    seed: int


@dataclass(frozen=True)
class Learned:
    model: Model
    library_margin: Callable[[np.ndarray], np.ndarray]  # what `model.margin` must reproduce
    is_vote: bool = False  # the margin is a share from 0 to 1
    is_calibrated: bool = False  # the margin is the log-odds among the rows that were fitted
    booster: bytes | None = None


@dataclass(frozen=True)
class Method:
    fit: Callable[[Problem, Any], Learned]
    needs_dense: bool = True  # no gaps and no categories
    needs_scaling: bool = False
    most_rows: Callable[[Any], int | None] = lambda params: None
