"""From a fold's training rows to a scorer, on the driver."""

from dataclasses import dataclass
from typing import Any

from ...udfs.models.forest import Forest
from ...udfs.scorer import Scorer, Sides
from ...udfs.scorer_format import scorer_from_bytes, scorer_to_bytes
from ...udfs.steps import Step, prepared, unmixed
from ..records.features import declared_lottery
from ..task import Task
from .calibration import calibrate
from .cutoffs import choose_cutoff
from .folds import Fold
from .methods.method import Learned, fit_model
from .mitigations.plain import Plain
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
    cutoff = choose_cutoff(decision, encoding.stake, calibration, learned.held_out(problem))
    if task.mitigation.name != "none" and calibration:
        plain = Plain(task, problem, learned, calibration, cutoff, notes)
        learned = task.mitigation.fit(plain)
        calibration = calibrate(learned, problem)
        cutoff = choose_cutoff(
            plain.decision, encoding.stake, calibration, learned.held_out(problem)
        )
    typical = encoding.rows(fold.fit).in_proportion(AVERAGED_ROWS).values.T

    def scorer_of(own: Learned) -> Scorer:
        all_steps, usual = steps + own.steps, None
        count = unmixed(all_steps)
        if count < len(all_steps) or not isinstance(own.model, Forest):
            usual = prepared(all_steps[:count], typical).mean(axis=1, dtype=float)
        rule = own.cutoff or cutoff
        lottery = declared_lottery(task) if learned.is_drawn else None
        sides = encoding.group and Sides(encoding.group, tuple(map(scorer_of, own.sides)))
        parts = encoding.features, all_steps, own.model, calibration, rule, usual
        return Scorer(*parts, sides if own.sides else None, lottery)

    # What is checked and measured has been through the stored form.
    scorer = scorer_from_bytes(scorer_to_bytes(scorer_of(learned)))
    return Fitted(scorer, encoding, steps, learned, learned.facts, notes)
