"""What every mitigation starts from: the unmitigated model, and the means to fit it again."""

from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from ....udfs.decisions import Calibration, Cutoff
from ....udfs.scorer import NEITHER, PROTECTED, REFERENCE
from ...engine.logs import children_write_to_log
from ...errors import InputError
from ...stats.matrix import Matrix
from ...task import Task
from ...task.recipe import Decision
from ..calibration import calibrate
from ..cutoffs import choose_cutoff, flags
from ..methods.method import HeldOut, Learned, Problem, fit_model

# Reductions fit dozens of models, so theirs take steps this many times as long.
HASTE = 3
AIF360_SIDES = {
    "unprivileged_groups": [{"side": PROTECTED}],
    "privileged_groups": [{"side": REFERENCE}],
}


@dataclass(frozen=True)
class Unmitigated:
    task: Task
    problem: Problem
    learned: Learned
    calibration: Calibration
    cutoff: Cutoff
    notes: list[str]

    @property
    def params(self) -> Any:
        return self.task.mitigation.params

    @cached_property
    def held(self) -> HeldOut:
        return self.learned.held_out(self.problem)

    @cached_property
    def flag_rate(self) -> float:
        flagged = flags(self.cutoff, self.calibration, self.held)
        return float(np.average(flagged, weights=self.held.rows.stands_for))

    @property
    def decision(self) -> Decision:
        """The task's rule or, where it states none, to flag as many records as before."""
        stated = self.task.decision
        return stated if stated.rules else stated.model_copy(update={"flag_rate": self.flag_rate})

    @property
    def miss_odds(self) -> float:
        """How many false alarms the threshold makes a missed case worth."""
        return (1 - self.cutoff.threshold) / self.cutoff.threshold

    def fit(self, problem: Problem) -> Learned:
        return fit_model(self.task.model, problem)

    def fit_hastily(self, problem: Problem) -> Learned:
        """With no use of the validation labels, which a reduction does not rewrite."""
        if self.task.model.name != "xgboost":
            return self.fit(problem)
        rate = min(1, HASTE * self.task.model.params.learning_rate)
        rounds = self.learned.facts["rounds"] // HASTE + 1
        fixed = {"folds": 0, "early_stopping_rounds": 0, "max_depth": self.learned.facts["depth"]}
        return fit_model(self.task.model, problem, n_estimators=rounds, learning_rate=rate, **fixed)

    def flags_of(self, learned: Learned) -> np.ndarray:
        """What a mitigated model would decide for its held-out rows."""
        held = learned.held_out(self.problem)
        calibration = calibrate(learned, self.problem)
        return flags(choose_cutoff(self.decision, None, calibration, held), calibration, held)


def of_both_sides(rows: Matrix) -> Matrix:
    """The rows of the two sides, for a method that needs each label on each."""
    sided = rows.take(rows.side != NEITHER)
    if not np.bincount(2 * sided.side + sided.label, minlength=4).all():
        raise InputError(
            "mitigation: a group has training rows of only one label, or none. Ingest more "
            "labelled records, or widen mitigation.groups."
        )
    return sided


def aif360(module: str) -> Any:
    """Imported only now, with its complaints about optional packages sent to the log."""
    with children_write_to_log():
        return import_module(f"aif360.{module}")


def as_dataset(rows: Matrix, scores: np.ndarray | None = None) -> Any:
    """For aif360, whose label 1 is favourable. The side is no feature, as it would be there."""
    frame = pd.DataFrame({"side": rows.side, "label": 1 - rows.label})
    dataset = aif360("datasets").BinaryLabelDataset(
        df=frame, label_names=["label"], protected_attribute_names=["side"]
    )
    dataset.instance_weights = rows.stands_for
    if scores is not None:
        dataset.scores = 1 - scores[:, None]
    return dataset
