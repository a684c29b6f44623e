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
from .unmitigated import Unmitigated, compared_rows

MOST_ROWS = 100_000
MAJORITY = Cutoff(0.5 - 1e-9, "votes")  # half the votes will do, however their sum rounds


class Oracle:
    """The task's model as a fairlearn estimator, fitted on the labels and weights it is given."""

    def __init__(self, fit: Callable[[np.ndarray, np.ndarray], Learned]) -> None:
        self.learn = fit

    def fit(self, values: np.ndarray, label: Any, sample_weight: Any) -> Self:
        self.learned = self.learn(
            np.asarray(label), np.asarray(sample_weight / sample_weight.mean())
        )
        return self

    def predict(self, values: np.ndarray) -> np.ndarray:
        return (self.learned.model.margin(values.T) > _vote_threshold(self.learned)).astype(int)


def exponentiated_gradient(unmitigated: Unmitigated, problem: Problem | None = None) -> Learned:
    """Fit a mixture of models, from which each record draws the one that decides it."""
    from fairlearn.reductions import ExponentiatedGradient

    params = unmitigated.params
    rows, oracle = _rows_and_oracle(unmitigated, problem or unmitigated.problem)
    constraint = _constraint(params.constraint)(difference_bound=params.difference_bound)
    reduction: Any = ExponentiatedGradient(
        oracle, constraint, objective=_costs(unmitigated), max_iter=params.max_iter
    )
    reduction.fit(rows.values, rows.label, sensitive_features=rows.group)
    weights = reduction.weights_[reduction.weights_ > 0]
    return replace(
        _ensemble(unmitigated, reduction.predictors_[weights.index].tolist(), weights.to_numpy()),
        library_chance=lambda values: reduction._pmf_predict(values)[:, 1],
        is_randomised=True,
    )


def hybrid(unmitigated: Unmitigated) -> Learned:
    """Run the exponentiated gradient on rows repaired by the disparate impact remover."""
    return repaired(unmitigated, lambda problem: exponentiated_gradient(unmitigated, problem))


def grid_search(unmitigated: Unmitigated) -> Learned:
    """Fit a model for each Lagrange multiplier, and keep the best trade of error against gap."""
    from fairlearn.reductions import GridSearch

    class Constraint(_constraint(unmitigated.params.constraint)):
        def default_objective(self) -> Any:  # GridSearch has no other way to be given costs
            return _costs(unmitigated)

    rows, oracle = _rows_and_oracle(unmitigated, unmitigated.problem)
    # A multiplier moves a group's threshold by about as much, so a larger one flags all or none.
    limit = min(unmitigated.cutoff.threshold, 1 - unmitigated.cutoff.threshold)
    settings = unmitigated.params.model_dump(exclude={"constraint"})
    search: Any = GridSearch(oracle, Constraint(), grid_limit=limit, **settings)
    search.fit(rows.values, rows.label, sensitive_features=rows.group)
    best = _ensemble(unmitigated, [search.predictors_[search.best_idx_]], np.ones(1))
    if unmitigated.task.decision.flag_rate:
        return replace(best, cutoff=None)
    return replace(best, library_chance=search.predict)


def _rows_and_oracle(unmitigated: Unmitigated, problem: Problem) -> tuple[Matrix, Oracle]:
    rows = compared_rows(problem.fit.in_proportion(MOST_ROWS))
    # The grid is laid out along the first group met, which must be the larger.
    first_of_larger = np.argmax(rows.group == round(rows.group.mean()))
    rows = rows.take(np.roll(np.arange(len(rows)), -first_of_larger))

    def fit(label: np.ndarray, weight: np.ndarray) -> Learned:
        return unmitigated.fit_fast(replace(problem, fit=replace(rows, label=label, weight=weight)))

    return rows, Oracle(fit)


def _constraint(name: str) -> Any:
    from fairlearn import reductions

    return {
        "demographic_parity": reductions.DemographicParity,
        "equalized_odds": reductions.EqualizedOdds,
        "equal_opportunity": reductions.FalsePositiveRateParity,  # label 0 deserves to pass
    }[name]


def _costs(unmitigated: Unmitigated) -> Any:
    """Return the error costs under which the task's threshold is optimal."""
    from fairlearn.reductions import ErrorRate

    return ErrorRate(
        costs={"fp": unmitigated.cutoff.threshold, "fn": 1 - unmitigated.cutoff.threshold}
    )


def _vote_threshold(learned: Learned) -> float:
    """Return the margin above which a model predicts the adverse label."""
    return 0.5 if learned.scale == "vote" else 0


def _ensemble(unmitigated: Unmitigated, predictors: Sequence[Any], weights: np.ndarray) -> Learned:
    members = [_member(unmitigated, predictor) for predictor in predictors]
    return Learned(
        Ensemble(
            tuple(member.model for member in members), weights, _vote_threshold(unmitigated.learned)
        ),
        lambda values: weights @ [member.library_margin(values) for member in members],
        unmitigated.learned.tolerance,
        unmitigated.learned.scale,
        facts={"members": len(members)},
        cutoff=MAJORITY,
    )


def _member(unmitigated: Unmitigated, predictor: Any) -> Learned:
    """Return one predictor's model. fairlearn fits a constant where its labels are all alike."""
    if isinstance(predictor, Oracle):
        return predictor.learned
    margin = _vote_threshold(unmitigated.learned) + predictor.constant - 0.5
    constant = Linear(np.zeros((1, unmitigated.problem.fit.values.shape[1])), np.array([margin]))
    return Learned(constant, lambda values: np.full(len(values), margin))
