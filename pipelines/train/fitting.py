"""From a fold's training rows to a scorer, on the driver."""

from dataclasses import dataclass
from typing import Any

from ...udfs.models.forest import Forest
from ...udfs.scorer import GroupPair, Scorer
from ...udfs.scorer_format import scorer_from_bytes, scorer_to_bytes
from ...udfs.steps import Step, prepared, unmixed
from ..records.features import declared_random_draw
from ..task import Task
from .calibration import calibrate
from .cutoffs import choose_cutoff
from .folds import Fold
from .methods.method import Learned, fit_model
from .mitigations.unmitigated import Unmitigated
from .problem import Encoding, pose_problem

AVERAGED_ROWS = 10_000


@dataclass(frozen=True)
class Fitted:
    scorer: Scorer
    encoding: Encoding
    steps: tuple[Step, ...]  # those that lead to the library's own input
    learned: Learned
    facts: dict[str, Any]
    notes: list[str]


def fit_recipe(task: Task, fold: Fold) -> Fitted:
    """Fit, then calibrate and decide on held-out rows. A mitigation starts from that model."""
    encoding, notes = Encoding.learn(task, fold.fit), []
    problem, steps = pose_problem(task, fold, encoding, notes)
    learned, decision = fit_model(task.model, problem), task.decision
    calibration = calibrate(learned, problem) if fold.sample.has_labels else None
    cutoff = choose_cutoff(decision, encoding.exposure, calibration, learned.held_out(problem))
    if task.mitigation.name != "none" and calibration:
        unmitigated = Unmitigated(task, problem, learned, calibration, cutoff, notes)
        learned = task.mitigation.fit(unmitigated)
        calibration = calibrate(learned, problem)
        cutoff = choose_cutoff(
            unmitigated.decision, encoding.exposure, calibration, learned.held_out(problem)
        )
    typical = encoding.rows(fold.fit).in_proportion(AVERAGED_ROWS).values.T

    def scorer_of(own: Learned) -> Scorer:
        all_steps, usual = steps + own.steps, None
        count = unmixed(all_steps)
        if count < len(all_steps) or not isinstance(own.model, Forest):
            usual = prepared(all_steps[:count], typical).mean(axis=1, dtype=float)
        rule = own.cutoff or cutoff
        random_draw = declared_random_draw(task) if learned.is_drawn else None
        sides = encoding.group and GroupPair(encoding.group, tuple(map(scorer_of, own.sides)))
        parts = encoding.features, all_steps, own.model, calibration, rule, usual
        return Scorer(*parts, sides if own.sides else None, random_draw)

    # What is checked and measured has been through the stored form.
    scorer = scorer_from_bytes(scorer_to_bytes(scorer_of(learned)))
    return Fitted(scorer, encoding, steps, learned, learned.facts, notes)
