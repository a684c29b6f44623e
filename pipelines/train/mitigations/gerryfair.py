"""A majority of linear rules, from a game with an auditor (Kearns and others, 2018)."""

from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression

from ....udfs.models.ensemble import Ensemble
from ....udfs.models.linear import Linear
from ...stats.matrix import Matrix
from ...task.mitigation_params import GerryFairParams
from ..methods.method import Learned
from .reductions import MAJORITY
from .unmitigated import Unmitigated, aif360, as_dataset, of_both_sides

MOST_ROWS = 10_000


def fit(unmitigated: Unmitigated) -> Learned:
    """It evens out false alarms. Its errors all cost alike, so the labels are mixed to suit."""
    rows = of_both_sides(unmitigated.problem.fit.in_proportion(MOST_ROWS, unmitigated.miss_odds))
    rules = play(rows, unmitigated.params)
    # Costs are shares of the rows, so the margins are scaled back up to about 1.
    weights = len(rows) * np.array([rule.b0.coef_ - rule.b1.coef_ for rule in rules])
    biases = len(rows) * np.array([rule.b0.intercept_ - rule.b1.intercept_ for rule in rules])
    members = tuple(map(Linear, weights[:, None], biases[:, None], strict=True))
    return Learned(
        Ensemble(members, np.full(len(rules), 1 / len(rules))),
        lambda x: len(rows) * np.mean([r.b0.predict(x) - r.b1.predict(x) for r in rules], axis=0),
        cutoff=MAJORITY,
        library_chance=lambda x: np.mean([rule.predict(x) for rule in rules], axis=0) >= 0.5,
    )


def play(rows: Matrix, params: GerryFairParams, update_costs: Any = None) -> list[Any]:
    """aif360's learner against its auditor. Its own loop would give the learner the group."""
    dataset = as_dataset(rows)
    dataset.labels = rows.label[:, None].astype(float)
    library = aif360("algorithms.inprocessing.gerryfair_classifier")
    auditor = library.Auditor(dataset, "FP")
    learner = library.Learner(rows.values, rows.label, LinearRegression())
    to_pass, to_flag, _ = auditor.initialize_costs(len(rows))
    rules, chances = [], np.zeros(len(rows))
    for turn in range(1, params.max_iters):
        rules.append(learner.best_response(to_pass, to_flag))
        chances += (rules[-1].predict(rows.values) - chances) / turn
        group = auditor.get_group(chances, auditor.get_baseline(rows.label, chances))
        to_pass, to_flag = (update_costs or _updated_costs)(
            auditor, to_pass, to_flag, group, params.C, turn, params.gamma
        )
    return rules


def _updated_costs(
    auditor: Any, to_pass: Any, to_flag: Any, group: Any, price: float, turn: int, gamma: float
) -> tuple[Any, np.ndarray]:
    """aif360 0.6.1 looks up every row's membership at position 0, and so evens out nothing."""
    is_member = group.func.predict(auditor.X_prime_0)
    is_unfair = abs(group.weighted_disparity) >= gamma
    fine = is_unfair * group.disparity_direction * price * (is_member.mean() - is_member)
    costs, deserving = np.array(to_flag) * len(to_flag), np.array(auditor.y) == 0
    costs[deserving] += (1 + fine - costs[deserving]) / turn
    return to_pass, costs / len(costs)
