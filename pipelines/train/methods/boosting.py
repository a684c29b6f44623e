"""Fits XGBoost."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import xgboost
from sklearn.metrics import roc_auc_score

from ...stats.matrix import Matrix
from ...task.model_params import BoostingParams
from ..calibration import log_loss, platt_scaling
from .method import HeldOut, Learned, Problem, held_out_masks
from .xgboost_export import export_booster

# Given the rows being fitted, a function from their margins to the loss's two derivatives.
Objective = Callable[[Matrix], Callable[[np.ndarray, Any], tuple[np.ndarray, np.ndarray]]]
# The settings that this module applies, rather than passing them on to XGBoost.
WRAPPER_SETTINGS = {"n_estimators", "early_stopping_rounds", "monotone", "folds"}
DEFAULT_DEPTHS = 3, 6
# The defaults suit noisy labels. Where few features interact sharply, these do far better.
LIGHTLY_REGULARISED = {"max_depth": 6, "learning_rate": 0.1, "colsample_bynode": 1, "reg_lambda": 1}


class Trial(NamedTuple):
    """One candidate's cross-validation."""

    params: BoostingParams
    boosters: list[xgboost.Booster]  # one for each fold
    held: HeldOut


def fit(problem: Problem, params: BoostingParams, objective: Objective | None = None) -> Learned:
    """Find the settings and the rounds on held-out rows, then fit on all the training rows."""
    # Resampled rows have copies and neighbours, so none of them can be held out.
    is_refitted = not (problem.is_rebalanced or params.folds == 0)
    rows = problem.validation + problem.fit
    if is_refitted:
        fold_masks = list(held_out_masks(problem, params.folds))
    else:
        fold_masks = [np.arange(len(rows)) < len(problem.validation)]

    def tried(settings: BoostingParams) -> Trial:
        return _cross_validate(problem, settings, objective, rows, fold_masks)

    depths = DEFAULT_DEPTHS if params.max_depth is None else [params.max_depth]
    trials = (tried(params.model_copy(update={"max_depth": depth})) for depth in depths)
    best = min(trials, key=lambda trial: _loss(trial.held, problem.is_rebalanced))
    if light := _lightly_regularised(params):
        trial = tried(light)
        best = trial if _is_clearly_better(trial.held, best.held) else best
    if not is_refitted:
        return _learned(best.boosters[0], best.params)
    # The final fit has more rows, so it can take more rounds before it overfits.
    rounds = np.mean([booster.num_boosted_rounds() for booster in best.boosters])
    rounds = min(round(rounds * math.sqrt(len(rows) / len(problem.fit))), params.n_estimators)
    final = _train_booster(problem, best.params, objective, rows, None, rounds)
    return replace(_learned(final, best.params), out_of_fold=best.held)


def _lightly_regularised(params: BoostingParams) -> BoostingParams | None:
    """Return those settings, if the task leaves the depth and any of the others open."""
    unstated = {k: v for k, v in LIGHTLY_REGULARISED.items() if k not in params.model_fields_set}
    if params.max_depth is not None or not unstated.keys() - {"max_depth"}:
        return None
    return params.model_copy(update=unstated | {"max_depth": LIGHTLY_REGULARISED["max_depth"]})


def _cross_validate(
    problem: Problem,
    params: BoostingParams,
    objective: Objective | None,
    rows: Matrix,
    fold_masks: list[np.ndarray],
) -> Trial:
    """Fit a booster for each fold, and collect the out-of-fold margins."""
    boosters, margin = [], np.full(len(rows), np.nan)
    for is_held in fold_masks:
        training, held = rows.take(~is_held), rows.take(is_held)
        boosters.append(
            _train_booster(problem, params, objective, training, held, params.n_estimators)
        )
        margin[is_held] = boosters[-1].inplace_predict(held.values, predict_type="margin")
    is_held = ~np.isnan(margin)
    return Trial(params, boosters, HeldOut(rows.take(is_held), margin[is_held]))


def _loss(held: HeldOut, by_ranking: bool) -> float:
    """Return the held-out log loss, or minus the ROC AUC if only the ranking can be judged."""
    if by_ranking:
        return -float(roc_auc_score(held.rows.label, held.margin))
    return float(held.rows.weight @ log_loss(held.margin, held.rows.label))


def _is_clearly_better(held: HeldOut, other: HeldOut) -> bool:
    """Tell whether its log loss on the same rows, once calibrated, is a standard error lower."""
    label, weight = held.rows.label, held.rows.weight
    loss, other_loss = (
        log_loss(platt_scaling(margin, "log_odds", label, weight).log_odds(margin), label)
        for margin in (held.margin, other.margin)
    )
    gains = weight * (other_loss - loss)
    return bool(gains.mean() > gains.std() / math.sqrt(len(gains)))


def _train_booster(
    problem: Problem,
    params: BoostingParams,
    objective: Objective | None,
    training: Matrix,
    held: Matrix | None,
    rounds: int,
) -> xgboost.Booster:
    """Train a booster. With early stopping, keep only the rounds up to the best on `held`."""
    types = ["c" if is_categorical else "q" for is_categorical in problem.is_categorical]
    shared = {"feature_types": types, "enable_categorical": True, "max_bin": params.max_bin}
    dmatrix = xgboost.QuantileDMatrix(
        training.values, training.label, weight=training.weight, **shared
    )
    settings = params.model_dump(exclude=WRAPPER_SETTINGS)
    settings |= {"objective": "binary:logistic", "seed": problem.seed}
    # After rebalancing, only the order of the validation rows can be judged.
    settings["eval_metric"] = ["auc"] if problem.is_rebalanced else ["logloss"]
    is_light = params.reg_lambda <= LIGHTLY_REGULARISED["reg_lambda"]
    if is_light and not problem.is_rebalanced:  # its order goes on improving as it grows too bold
        settings["eval_metric"] = ["auc", "logloss"]
    if params.monotone:
        signs = {
            name: 1 if direction == "rising" else -1 for name, direction in params.monotone.items()
        }
        settings["monotone_constraints"] = tuple(signs.get(name, 0) for name in problem.names)
    if objective:  # XGBoost estimates the base score only for built-in objectives
        settings["base_score"] = np.average(training.label, weights=training.weight)
    loss = objective(training) if objective else None
    if not (held and params.early_stopping_rounds):
        return xgboost.train(settings, dmatrix, rounds, obj=loss)
    held_dmatrix = xgboost.QuantileDMatrix(
        held.values, held.label, weight=held.weight, ref=dmatrix, **shared
    )
    history: dict[str, Any] = {}
    booster = xgboost.train(
        settings,
        dmatrix,
        rounds,
        obj=loss,
        evals=[(held_dmatrix, "held")],
        early_stopping_rounds=params.early_stopping_rounds,
        evals_result=history,
        verbose_eval=False,
    )
    best_by_order = int(np.argmax(history["held"].get("auc", [0])))
    return booster[: max(booster.best_iteration, best_by_order) + 1]


def _learned(booster: xgboost.Booster, params: BoostingParams) -> Learned:
    return Learned(
        export_booster(booster),
        lambda values: booster.inplace_predict(values, predict_type="margin"),
        is_calibrated=True,
        booster=bytes(booster.save_raw("ubj")),
        facts={
            "rounds": booster.num_boosted_rounds(),
            "depth": params.max_depth,
            "settings": params.model_dump(include={*LIGHTLY_REGULARISED}),
        },
    )
