"""Divides a sample into fit, validation and test rows, once or for each cross-validation fold."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import InputError
from ..task.recipe import Training
from .roles import Split, choose_split, require_both_labels
from .sample import Sample


@dataclass(frozen=True)
class Fold:
    sample: Sample
    roles: dict[str, np.ndarray]  # a mask of the sample's rows for each role
    method: str  # of the split

    @classmethod
    def of(cls, sample: Sample, split: Split) -> Fold:
        return cls(sample, split.roles(sample), split.method)

    @cached_property
    def fit(self) -> Sample:
        return self.sample.part(self.roles["fit"])

    @cached_property
    def validation(self) -> Sample:
        return self.sample.part(self.roles["validation"])

    @cached_property
    def test(self) -> Sample:
        return self.sample.part(self.roles["test"])

    @property
    def training(self) -> Sample:
        return self.sample.part(self.roles["fit"] | self.roles["validation"])


def folds(sample: Sample, training: Training, method: str, count: int) -> Iterator[Fold]:
    """Yield `count` cross-validation folds.

    Split by hash, each row is tested once. Split by time, each fold ends where the previous
    fold's test rows began.
    """
    if method == "time":
        yield from _time_folds(sample, training, count)
        return
    position = np.empty(len(sample.label))
    strata = sample.label if method == "stratified" else np.zeros(len(position))
    for stratum in np.unique(strata):
        rows = strata == stratum
        position[rows] = _share_before(sample.split_draw[rows], sample.weight[rows])
    validation = training.validation / (1 - training.test) * (1 - 1 / count)
    for fold in range(count):
        is_test = np.minimum(position * count, count - 1).astype(int) == count - 1 - fold
        # Validation rows lie just before the test rows, on a circle.
        is_validation = ~is_test & ((1 - (fold + 1) / count - position) % 1 <= validation)
        roles = {"fit": ~is_test & ~is_validation, "validation": is_validation, "test": is_test}
        require_both_labels(sample, roles, method)
        yield Fold(sample, roles, method)


def _time_folds(sample: Sample, training: Training, count: int) -> Iterator[Fold]:
    for _ in range(count):
        split = choose_split(sample, training, may_stratify=False)
        if split.method != "time":
            raise InputError(f"The records have too few distinct times for {count} folds.")
        yield Fold.of(sample, split)
        sample = sample.part(sample.time < split.test_from[0])


def _share_before(draw: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return the share of the weight up to each draw's midpoint. Equal draws stay together."""
    rank = np.unique(draw, return_inverse=True)[1]
    weights = np.bincount(rank, weight)
    return ((np.cumsum(weights) - weights / 2) / weights.sum())[rank]
