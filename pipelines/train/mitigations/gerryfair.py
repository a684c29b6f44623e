"""GerryFair (Kearns and others, 2018): a majority vote of linear rules, learned in a game."""

from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression

from ....udfs.models.ensemble import Ensemble
from ....udfs.models.linear import Linear
from ...stats.matrix import Matrix
from ...task.mitigation_params import GerryFairParams
from ..methods.method import Learned
from .reductions import MAJORITY
from .unmitigated import Unmitigated, aif360, as_dataset, compared_rows

MOST_ROWS = 10_000


def fit(unmitigated: Unmitigated) -> Learned:
    """Equalise false positive rates. All errors cost alike, so labels are resampled to suit."""
    rows = compared_rows(unmitigated.problem.fit.in_proportion(MOST_ROWS, unmitigated.miss_odds))
    rules = play(rows, unmitigated.params)
    # Costs are shares of the rows, so the margins are scaled back up to about 1.
    weights = len(rows) * np.array([rule.b0.coef_ - rule.b1.coef_ for rule in rules])
    biases = len(rows) * np.array([rule.b0.intercept_ - rule.b1.intercept_ for rule in rules])
    members = tuple(map(Linear, weights[:, None], biases[:, None], strict=True))

    def library_margin(values: np.ndarray) -> np.ndarray:
        margins = [rule.b0.predict(values) - rule.b1.predict(values) for rule in rules]
        return len(rows) * np.mean(margins, axis=0)

    def library_chance(values: np.ndarray) -> np.ndarray:
        return np.mean([rule.predict(values) for rule in rules], axis=0) >= 0.5

    return Learned(
        Ensemble(members, np.full(len(rules), 1 / len(rules))),
        library_margin,
        cutoff=MAJORITY,
        library_chance=library_chance,
    )


def play(rows: Matrix, params: GerryFairParams, update_costs: Any = None) -> list[Any]:
    """Play aif360's learner against its auditor, and return each round's rule.

    aif360's own loop would give the learner the group as a feature.
    """
    dataset = as_dataset(rows)
    dataset.labels = rows.label[:, None].astype(float)
    library = aif360("algorithms.inprocessing.gerryfair_classifier")
    auditor = library.Auditor(dataset, "FP")
    learner = library.Learner(rows.values, rows.label, LinearRegression())
    pass_costs, flag_costs, _ = auditor.initialize_costs(len(rows))
    rules, chances = [], np.zeros(len(rows))
    for iteration in range(1, params.max_iters):
        rules.append(learner.best_response(pass_costs, flag_costs))
        chances += (rules[-1].predict(rows.values) - chances) / iteration
        group = auditor.get_group(chances, auditor.get_baseline(rows.label, chances))
        pass_costs, flag_costs = (update_costs or _updated_costs)(
            auditor, pass_costs, flag_costs, group, params.C, iteration, params.gamma
        )
    return rules


def _updated_costs(
    auditor: Any,
    pass_costs: Any,
    flag_costs: Any,
    group: Any,
    multiplier: float,
    iteration: int,
    gamma: float,
) -> tuple[Any, np.ndarray]:
    """Return the costs of passing and of flagging each row in the next round.

    This replaces the update of aif360 0.6.1, which looks up every row's membership at position 0
    and so equalises nothing.
    """
    is_member = group.func.predict(auditor.X_prime_0)
    is_unfair = abs(group.weighted_disparity) >= gamma
    penalty = is_unfair * group.disparity_direction * multiplier * (is_member.mean() - is_member)
    costs, is_favourable = np.array(flag_costs) * len(flag_costs), np.array(auditor.y) == 0
    costs[is_favourable] += (1 + penalty - costs[is_favourable]) / iteration
    return pass_costs, costs / len(costs)
