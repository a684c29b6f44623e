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
from ...task.policy import Decision
from ..calibration import calibrate
from ..cutoffs import choose_cutoff, flags
from ..methods.method import HeldOut, Learned, Problem, fit_model

# Reductions fit dozens of models, so each takes this many times fewer, larger boosting steps.
SPEEDUP = 3
AIF360_GROUPS = {
    "unprivileged_groups": [{"group": PROTECTED}],
    "privileged_groups": [{"group": REFERENCE}],
}


@dataclass(frozen=True)
class Unmitigated:
    """The task's model fitted with no mitigation, with its calibration and its cutoff."""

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
        return float(np.average(flagged, weights=self.held.rows.sampling_weight))

    @property
    def decision(self) -> Decision:
        """The task's cut-off or, if it states none, the unmitigated flag rate."""
        stated = self.task.decision
        return stated if stated.cutoffs else stated.model_copy(update={"flag_rate": self.flag_rate})

    @property
    def miss_odds(self) -> float:
        """The cost of a false negative in false positives, as the threshold implies it."""
        return (1 - self.cutoff.threshold) / self.cutoff.threshold

    def fit(self, problem: Problem) -> Learned:
        return fit_model(self.task.model, problem)

    def fit_fast(self, problem: Problem) -> Learned:
        """Fit in fewer rounds and without the validation labels, which no reduction rewrites."""
        if self.task.model.name != "xgboost":
            return self.fit(problem)
        chosen, rounds = self.learned.facts["settings"], self.learned.facts["rounds"]
        faster = {
            "learning_rate": min(1, SPEEDUP * chosen["learning_rate"]),
            "n_estimators": rounds // SPEEDUP + 1,
        }
        return fit_model(
            self.task.model, problem, folds=0, early_stopping_rounds=0, **(chosen | faster)
        )

    def flags_of(self, learned: Learned) -> np.ndarray:
        """Return the flags that a mitigated model gives its held-out rows."""
        held = learned.held_out(self.problem)
        calibration = calibrate(learned, self.problem)
        return flags(choose_cutoff(self.decision, None, calibration, held), calibration, held)


def compared_rows(rows: Matrix) -> Matrix:
    """Return the rows of the reference and protected groups, which must each have both labels."""
    compared = rows.take(rows.group != NEITHER)
    if not np.bincount(2 * compared.group + compared.label, minlength=4).all():
        raise InputError(
            "mitigation: a group has training rows of only one label, or none. Ingest more "
            "labelled records, or widen mitigation.groups."
        )
    return compared


def aif360(module: str) -> Any:
    """Import a module of aif360, sending its warnings about optional packages to the log."""
    with children_write_to_log():
        return import_module(f"aif360.{module}")


def as_dataset(rows: Matrix, scores: np.ndarray | None = None) -> Any:
    """Return an aif360 dataset of the groups and labels, with none of the features.

    aif360's label 1 is favourable, and it would take the group for a feature.
    """
    frame = pd.DataFrame({"group": rows.group, "label": 1 - rows.label})
    dataset = aif360("datasets").BinaryLabelDataset(
        df=frame, label_names=["label"], protected_attribute_names=["group"]
    )
    dataset.instance_weights = rows.sampling_weight
    if scores is not None:
        dataset.scores = 1 - scores[:, None]
    return dataset
