"""Fits a scorer on a fold's training rows, on the driver."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...udfs.models.forest import Forest
from ...udfs.scorer import GroupPair, Scorer
from ...udfs.scorer_format import scorer_from_bytes, scorer_to_bytes
from ...udfs.steps import Step, prepared, unmixed
from ..records.features import declared_random_draw
from ..task import Task
from ..task.combinations import mixes_features
from .calibration import calibrate
from .cutoffs import choose_cutoff
from .folds import Fold
from .methods.method import HeldOut, Learned, fit_model
from .mitigations.unmitigated import Unmitigated
from .problem import Encoding, build_problem

AVERAGED_ROWS = 10_000


@dataclass(frozen=True)
class Fitted:
    scorer: Scorer
    encoding: Encoding
    steps: tuple[Step, ...]  # those that lead to the library's own input
    learned: Learned
    held: HeldOut  # on which the cut-off was chosen
    facts: dict[str, Any]
    notes: list[str]


def fit_recipe(task: Task, fold: Fold) -> Fitted:
    """Fit, then calibrate and decide on held-out rows. A mitigation starts from that model."""
    encoding, notes = Encoding.learn(task, fold.fit), []
    task = _with_directions(task, notes)
    problem, steps = build_problem(task, fold, encoding, notes)
    learned, decision = fit_model(task.model, problem), task.decision
    calibration = calibrate(learned, problem) if fold.sample.has_labels else None
    held = learned.held_out(problem)
    cutoff = choose_cutoff(decision, encoding.exposure, calibration, held)
    if task.mitigation.name != "none" and calibration:
        unmitigated = Unmitigated(task, problem, learned, calibration, cutoff, notes)
        learned = task.mitigation.fit(unmitigated)
        calibration, held = calibrate(learned, problem), learned.held_out(problem)
        cutoff = choose_cutoff(unmitigated.decision, encoding.exposure, calibration, held)
    representative = encoding.rows(fold.fit).in_proportion(AVERAGED_ROWS).values.T

    def scorer_of(part: Learned) -> Scorer:
        """Build the scorer of the whole model, or of one group's."""
        all_steps = steps + part.steps
        unmixed_steps = all_steps[: unmixed(all_steps)]
        baseline_row = None  # a forest's SHAP values need none, unless a step mixes its columns
        if len(unmixed_steps) < len(all_steps) or not isinstance(part.model, Forest):
            baseline_row = prepared(unmixed_steps, representative).mean(axis=1, dtype=float)
        group_pair = None
        if part.by_group and encoding.group:
            group_pair = GroupPair(encoding.group, tuple(map(scorer_of, part.by_group)))
        return Scorer(
            features=encoding.features,
            steps=all_steps,
            model=part.model,
            calibration=calibration,
            cutoff=part.cutoff or cutoff,
            baseline_row=baseline_row,
            group_pair=group_pair,
            random_draw=declared_random_draw(task) if learned.is_randomised else None,
        )

    # The round trip makes the checks and the metrics apply to the scorer as it will be stored.
    scorer = scorer_from_bytes(scorer_to_bytes(scorer_of(learned)))
    uses_validation = learned.out_of_fold is not None
    labels = np.append(problem.fit.label, problem.validation.label if uses_validation else [])
    facts = learned.facts | {"rows": len(labels), "adverse": int(labels.sum())}
    facts |= _period(task, (fold.training if uses_validation else fold.fit).time)
    return Fitted(scorer, encoding, steps, learned, held, facts, notes)


def _period(task: Task, times: np.ndarray) -> dict[str, list[str]]:
    """Name the first and the last of the times that were learned from."""
    if np.isnan(times).all():
        return {}
    ends = np.array([np.nanmin(times), np.nanmax(times)])
    if not task.calendar_time:
        return {"period": [f"{task.time} {ends[0]:.15g}", f"{ends[1]:.15g}"]}
    if task.label.event:
        return {"period": [*map(str, ends.astype(int).astype("datetime64[M]"))]}
    return {"period": [*map(str, ends.astype(int).astype("datetime64[s]").astype("datetime64[D]"))]}


def _with_directions(task: Task, notes: list[str]) -> Task:
    """Give `features.monotone` to the model, if it can be held to it."""
    stated, params = task.features.monotone, task.model.params
    if not (directions := {name: stated[name] for name in task.feature_names if name in stated}):
        return task
    can_hold = not (mixes_features(task) or task.mitigation.params.has_own_model)
    if can_hold and hasattr(params, "monotone"):
        return task.with_params({"monotone": directions | params.monotone})
    notes.append("This recipe cannot be held to features.monotone.")
    return task
