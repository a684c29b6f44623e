"""Fits XGBoost."""

import xgboost

from ...task.model_params import BoostingParams
from .method import Learned, Problem
from .xgboost_export import export_booster


def fit(problem: Problem, params: BoostingParams) -> Learned:
    """Only the rounds up to the best on the validation rows are kept."""
    types = ["c" if is_categorical else "q" for is_categorical in problem.is_categorical]
    shared = {"feature_types": types, "enable_categorical": True, "max_bin": params.max_bin}
    own, held = problem.fit, problem.validation
    fit_rows = xgboost.QuantileDMatrix(own.values, own.label, weight=own.weight, **shared)
    validation_rows = xgboost.QuantileDMatrix(held.values, held.label, ref=fit_rows, **shared)
    settings = params.model_dump(exclude={"n_estimators", "early_stopping_rounds", "monotone"})
    if params.monotone:
        signs = {name: 1 if way == "rising" else -1 for name, way in params.monotone.items()}
        settings["monotone_constraints"] = tuple(signs.get(name, 0) for name in problem.names)
    # After rebalancing, only the order of the validation rows can be judged.
    metric = "auc" if problem.is_rebalanced else "logloss"
    booster = xgboost.train(
        {**settings, "objective": "binary:logistic", "eval_metric": metric, "seed": problem.seed},
        fit_rows,
        params.n_estimators,
        evals=[(validation_rows, "validation")],
        early_stopping_rounds=params.early_stopping_rounds or None,
        verbose_eval=False,
    )
    best = booster[: booster.best_iteration + 1] if params.early_stopping_rounds else booster
    return Learned(
        export_booster(best),
        lambda values: best.inplace_predict(values, predict_type="margin"),
        is_calibrated=True,
        booster=bytes(best.save_raw("ubj")),
    )
