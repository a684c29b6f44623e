"""The input and the result of every fitting method."""

import io
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ....udfs.decisions import Cutoff, RandomThresholds, Scale
from ....udfs.encoding import Feature
from ....udfs.scorer import Model
from ....udfs.steps import Step, prepared
from ...stats.matrix import Matrix
from ...task.recipe import ModelChoice

MOST_FOLDS = 5
# More held-out rows than this do not improve the choice of the rounds and the threshold.
ENOUGH_HELD_OUT = 20_000


@dataclass(frozen=True)
class Problem:
    """The prepared rows that a method fits, and what it must know about them."""

    fit: Matrix
    validation: Matrix
    names: list[str]  # the feature that each column holds, or "" for a derived column
    is_categorical: list[bool]
    is_rebalanced: bool
    is_by_time: bool
    rates: tuple[float, float]  # the share of each label's records that was sampled
    seed: int
    features: tuple[Feature, ...] = ()  # which are the columns, where no step has prepared them


@dataclass(frozen=True)
class HeldOut:
    """Training rows, each with a margin from a model that was not fitted on it."""

    rows: Matrix
    margin: np.ndarray

    def to_bytes(self) -> bytes:
        """Keep what it takes to choose a cut-off again, which has no feature and no key."""
        archive, label = io.BytesIO(), self.rows.label.astype(np.int8)
        np.savez_compressed(
            archive, margin=self.margin, label=label, weight=self.rows.sampling_weight
        )
        return archive.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> HeldOut:
        arrays = np.load(io.BytesIO(stored))
        rows = Matrix.of(np.empty((len(arrays["label"]), 0)), arrays["label"].astype(int))
        return cls(replace(rows, sampling_weight=arrays["weight"]), arrays["margin"])


@dataclass(frozen=True)
class Learned:
    """A fitted model, with the library's own predictions to verify it against."""

    model: Model
    library_margin: Callable[[np.ndarray], np.ndarray]  # what the scorer must reproduce
    tolerance: float = 4e-6
    scale: Scale = "log_odds"
    is_calibrated: bool = False  # the margin is the log-odds among the rows that were fitted
    booster: bytes | None = None
    out_of_fold: HeldOut | None = None  # set if the model was fitted on the validation rows too
    facts: dict[str, Any] = field(default_factory=dict)  # how the fit went, for the model card
    # The rest is for mitigations.
    steps: tuple[Step, ...] = ()  # between the problem's columns and the model
    by_group: tuple[Learned, ...] = ()  # used instead for the reference and the protected group
    cutoff: Cutoff | RandomThresholds | None = None  # in place of the task's own rule
    library_chance: Callable[[np.ndarray], np.ndarray] | None = None  # of a flag, by that cutoff
    is_randomised: bool = False

    def margin(self, rows: Matrix) -> np.ndarray:
        margin = self.model.margin(prepared(self.steps, rows.values.T))
        for group, learned in enumerate(self.by_group):
            margin[rows.group == group] = learned.margin(rows.take(rows.group == group))
        return margin

    def held_out(self, problem: Problem) -> HeldOut:
        """Return the out-of-fold margins if there are any, or else the validation rows'."""
        return self.out_of_fold or HeldOut(problem.validation, self.margin(problem.validation))


def held_out_masks(problem: Problem, folds: int | None = None) -> Iterator[np.ndarray]:
    """Yield the mask of each fold's held-out rows, among the validation and then the fit rows.

    The first fold is the validation rows. Unless the split is by time, equally long slices of the
    fit rows follow.
    """
    size, total = len(problem.validation), len(problem.validation) + len(problem.fit)
    count = folds or min(MOST_FOLDS, math.ceil(ENOUGH_HELD_OUT / size))
    for fold in range(1 if problem.is_by_time else min(count, round(total / size))):
        yield np.arange(total) // size == fold


def fit_model(choice: ModelChoice, problem: Problem, **settings: Any) -> Learned:
    """Fit the chosen model, with `settings` overriding the task's."""
    return choice.fit(problem, choice.params.model_copy(update=settings))
