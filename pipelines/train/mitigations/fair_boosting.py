"""XGBoost with a penalty on the gap between the groups' flag rates.

The loss is the log loss plus `strength` times the gap, in which a row's flag is softened to a
logistic step at the threshold. So it gives up accuracy only on rows near the threshold.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from ....udfs.decisions import logistic
from ....udfs.scorer import PROTECTED, REFERENCE
from ...errors import InputError
from ...stats.matrix import Matrix, in_proportion
from ..methods import boosting
from ..methods.method import Learned
from .unmitigated import Unmitigated

DEFAULT_AUC_LOSS = 0.008
SOFTNESS = 0.3  # of the step, in log-odds
FIRST_STRENGTH, TRIALS = 0.4, 6


@dataclass(frozen=True)
class Trial:
    """One strength's model, and its results on held-out rows."""

    strength: float
    learned: Learned
    roc_auc: float
    disparate_impact: float


def fit(unmitigated: Unmitigated) -> Learned:
    """Fit with the least strength that meets the stated impact, or the most within the AUC loss."""
    params, start = unmitigated.params, _measure(unmitigated, 0, unmitigated.learned)
    goal, allowed = params.min_disparate_impact, params.max_auc_loss or DEFAULT_AUC_LOSS

    def progress(trial: Trial) -> float:
        """Return 0 for the unmitigated model, and 1 at the limit or at parity."""
        gap = (goal or 1) - start.disparate_impact
        closed = (trial.disparate_impact - start.disparate_impact) / gap
        spent = np.sqrt(max(start.roc_auc - trial.roc_auc, 0) / allowed)  # about linear in strength
        return closed if goal else max(closed, spent)

    if params.strength is not None:
        best = _try_strength(unmitigated, params.strength)
    elif start.disparate_impact >= (goal or 1):
        best = start
    else:
        below, above = _bracket(unmitigated, start, progress)
        if goal and not above:
            raise InputError(
                f"mitigation: fair_boosting reaches a disparate impact of "
                f"{below.disparate_impact:.3f} at best, and not {goal}. Ask for less."
            )
        best = above if goal and above else below
    unmitigated.notes.append(
        f"At strength {best.strength:.3g}, on held-out training rows, disparate impact went from "
        f"{start.disparate_impact:.3f} to {best.disparate_impact:.3f} and ROC AUC from "
        f"{start.roc_auc:.4f} to {best.roc_auc:.4f}."
    )
    return replace(best.learned, facts={**best.learned.facts, "strength": best.strength})


def _bracket(
    unmitigated: Unmitigated, start: Trial, progress: Callable[[Trial], float]
) -> tuple[Trial, Trial | None]:
    """Return the closest trials below and above the limit, by doubling and then interpolating."""
    below, above, strength = start, None, FIRST_STRENGTH
    for _ in range(TRIALS):
        trial = _try_strength(unmitigated, strength)
        if progress(trial) >= 1:
            above = trial
        else:
            below = trial
        if above:
            share = (1 - progress(below)) / (progress(above) - progress(below))
            strength = below.strength + np.clip(share, 0.2, 0.8) * (above.strength - below.strength)
        else:
            strength *= 2
    return below, above


def _try_strength(unmitigated: Unmitigated, strength: float) -> Trial:
    # Early stopping would undo the penalty, so the unmitigated model's rounds are kept.
    facts = unmitigated.learned.facts
    fixed = {
        "n_estimators": facts["rounds"],
        **facts["settings"],
        "early_stopping_rounds": 0,
    }
    params = unmitigated.task.model.params.model_copy(update=fixed)
    learned = boosting.fit(
        unmitigated.problem, params, partial(objective, strength, unmitigated.flag_rate)
    )
    return _measure(unmitigated, float(strength), replace(learned, is_calibrated=False))


def _measure(unmitigated: Unmitigated, strength: float, learned: Learned) -> Trial:
    held = learned.held_out(unmitigated.problem)
    rows, passed = held.rows, ~unmitigated.flags_of(learned)
    sizes = np.bincount(rows.group, rows.sampling_weight, 2)[:2]
    rates = np.bincount(rows.group, rows.sampling_weight * passed, 2)[:2] / sizes
    auc = roc_auc_score(rows.label, held.margin, sample_weight=rows.sampling_weight)
    return Trial(strength, learned, float(auc), float(rates[PROTECTED] / rates[REFERENCE]))


def objective(
    strength: float, flag_rate: float, rows: Matrix
) -> Callable[[np.ndarray, Any], tuple[np.ndarray, np.ndarray]]:
    """Return XGBoost's objective: the penalised loss's gradient, and the log loss's Hessian."""
    shares = np.bincount(rows.group, rows.sampling_weight, 3) / len(rows)
    sign = np.array([-1 / shares[REFERENCE], 1 / shares[PROTECTED], 0])
    # Scaled by the groups' balance, so that one strength means much the same on any table.
    balance = np.sqrt(shares[:2].prod()) / shares.sum()
    penalty = (strength * balance * sign[rows.group] * rows.sampling_weight).astype(np.float32)
    representative = in_proportion(rows.label, rows.sampling_weight, 10_000)
    label = rows.label.astype(np.float32)

    def derivatives(margin: np.ndarray, _: Any) -> tuple[np.ndarray, np.ndarray]:
        p = logistic(margin)
        soft_flag = logistic(
            (margin - np.quantile(margin[representative], 1 - flag_rate)) / SOFTNESS
        )
        return p - label + penalty * soft_flag * (1 - soft_flag) / SOFTNESS, p * (1 - p)

    return derivatives
