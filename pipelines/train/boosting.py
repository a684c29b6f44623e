"""Fits XGBoost."""

from collections.abc import Sequence

import numpy as np
import xgboost

from ...udfs.encoding import Feature
from ..task.recipe import BoostingParams

Part = tuple[np.ndarray, np.ndarray]  # a matrix with a row per record, and labels


def fit_booster(
    features: Sequence[Feature], fit: Part, validation: Part, params: BoostingParams, seed: int
) -> xgboost.Booster:
    """A booster that holds only the rounds up to the best on the validation rows."""
    types = ["c" if feature.categories else "q" for feature in features]
    shared = {"feature_types": types, "enable_categorical": True, "max_bin": params.max_bin}
    fit_rows = xgboost.QuantileDMatrix(*fit, **shared)
    validation_rows = xgboost.QuantileDMatrix(*validation, ref=fit_rows, **shared)
    settings = params.model_dump(exclude={"n_estimators", "early_stopping_rounds"})
    booster = xgboost.train(
        {**settings, "objective": "binary:logistic", "seed": seed},
        fit_rows,
        params.n_estimators,
        evals=[(validation_rows, "validation")],
        early_stopping_rounds=params.early_stopping_rounds or None,
        verbose_eval=False,
    )
    return booster[: booster.best_iteration + 1] if params.early_stopping_rounds else booster
