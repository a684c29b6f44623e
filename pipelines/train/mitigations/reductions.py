"""fairlearn's reductions (Agarwal and others, 2018), with the task's own model as their learner."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from ....udfs.decisions import Cutoff
from ....udfs.models.ensemble import Ensemble
from ....udfs.models.linear import Linear
from ...stats.matrix import Matrix
from ..methods.method import Learned, Problem
from .inputs import repaired
from .unmitigated import Unmitigated, of_both_sides

MOST_ROWS = 100_000
MAJORITY = Cutoff(0.5 - 1e-9, "votes")  # half the votes will do, however their sum rounds


class Oracle:
    """The model as fairlearn calls it: with labels and weights of its own making."""

    def __init__(self, fit: Callable[[np.ndarray, np.ndarray], Learned]) -> None:
        self.learn = fit

    def fit(self, values: np.ndarray, label: Any, sample_weight: Any) -> Self:
        self.learned = self.learn(
            np.asarray(label), np.asarray(sample_weight / sample_weight.mean())
        )
        return self

    def predict(self, values: np.ndarray) -> np.ndarray:
        return (self.learned.model.margin(values.T) > _cut(self.learned)).astype(int)


def exponentiated_gradient(unmitigated: Unmitigated, problem: Problem | None = None) -> Learned:
    """A mixture of models, from which each record draws the one that decides."""
    from fairlearn.reductions import ExponentiatedGradient

    params, (rows, oracle) = unmitigated.params, _posed(unmitigated, problem or unmitigated.problem)
    constraint = _constraint(params.constraint)(difference_bound=params.difference_bound)
    found: Any = ExponentiatedGradient(
        oracle, constraint, objective=_costs(unmitigated), max_iter=params.max_iter
    )
    found.fit(rows.values, rows.label, sensitive_features=rows.side)
    weights = found.weights_[found.weights_ > 0]
    return replace(
        _ensemble(unmitigated, found.predictors_[weights.index].tolist(), weights.to_numpy()),
        library_chance=lambda values: found._pmf_predict(values)[:, 1],
        is_drawn=True,
    )


def hybrid(unmitigated: Unmitigated) -> Learned:
    return repaired(unmitigated, lambda problem: exponentiated_gradient(unmitigated, problem))


def grid_search(unmitigated: Unmitigated) -> Learned:
    """The one model, of a grid of prices on the gap, that best trades errors against it."""
    from fairlearn.reductions import GridSearch

    class Constraint(_constraint(unmitigated.params.constraint)):
        def default_objective(self) -> Any:  # GridSearch has no other way to be given costs
            return _costs(unmitigated)

    rows, oracle = _posed(unmitigated, unmitigated.problem)
    # A price moves a group's threshold by about as much, so a larger one would flag all or none.
    limit = min(unmitigated.cutoff.threshold, 1 - unmitigated.cutoff.threshold)
    settings = unmitigated.params.model_dump(exclude={"constraint"})
    found: Any = GridSearch(oracle, Constraint(), grid_limit=limit, **settings)
    found.fit(rows.values, rows.label, sensitive_features=rows.side)
    best = _ensemble(unmitigated, [found.predictors_[found.best_idx_]], np.ones(1))
    if unmitigated.task.decision.flag_rate:
        return replace(best, cutoff=None)
    return replace(best, library_chance=found.predict)


def _posed(unmitigated: Unmitigated, problem: Problem) -> tuple[Matrix, Oracle]:
    rows = of_both_sides(problem.fit.in_proportion(MOST_ROWS))
    # The grid is laid out along the first group met, which must be the larger.
    rows = rows.take(
        np.roll(np.arange(len(rows)), -np.argmax(rows.side == round(rows.side.mean())))
    )

    def fit(label: np.ndarray, weight: np.ndarray) -> Learned:
        return unmitigated.fit_hastily(
            replace(problem, fit=replace(rows, label=label, weight=weight))
        )

    return rows, Oracle(fit)


def _constraint(name: str) -> Any:
    from fairlearn import reductions

    return {
        "demographic_parity": reductions.DemographicParity,
        "equalized_odds": reductions.EqualizedOdds,
        "equal_opportunity": reductions.FalsePositiveRateParity,  # label 0 deserves to pass
    }[name]


def _costs(unmitigated: Unmitigated) -> Any:
    """Those under which the task's own threshold is the best one."""
    from fairlearn.reductions import ErrorRate

    return ErrorRate(
        costs={"fp": unmitigated.cutoff.threshold, "fn": 1 - unmitigated.cutoff.threshold}
    )


def _cut(learned: Learned) -> float:
    return 0.5 if learned.scale == "vote" else 0


def _ensemble(unmitigated: Unmitigated, predictors: Sequence[Any], weights: np.ndarray) -> Learned:
    members = [_member(unmitigated, predictor) for predictor in predictors]
    return Learned(
        Ensemble(tuple(member.model for member in members), weights, _cut(unmitigated.learned)),
        lambda values: weights @ [member.library_margin(values) for member in members],
        unmitigated.learned.tolerance,
        unmitigated.learned.scale,
        facts={"members": len(members)},
        cutoff=MAJORITY,
    )


def _member(unmitigated: Unmitigated, predictor: Any) -> Learned:
    """Where its made-up labels are all alike, fairlearn fits a constant instead."""
    if isinstance(predictor, Oracle):
        return predictor.learned
    margin = _cut(unmitigated.learned) + predictor.constant - 0.5
    constant = Linear(np.zeros((1, unmitigated.problem.fit.values.shape[1])), np.array([margin]))
    return Learned(constant, lambda values: np.full(len(values), margin))
