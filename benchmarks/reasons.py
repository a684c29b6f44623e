"""Exact SHAP values on one thread, for the kernel benchmark's forest."""

from pathlib import Path

import numpy as np
import xgboost

from nightscore.pipelines.train.methods.xgboost_export import export_booster

from .kernel import forest_and_rows
from .timing import race

ROWS, QUICK_ROWS = 5000, 1000


def run(rows: int, runs: int, folder: Path) -> None:
    booster, by_row = forest_and_rows(rows)
    forest, by_feature = export_booster(booster), np.ascontiguousarray(by_row.T)
    data = xgboost.DMatrix(by_row)
    contenders = {
        "Nightscore's contributions": lambda: forest.contributions(by_feature).T,
        "XGBoost's pred_contribs": lambda: booster.predict(data, pred_contribs=True)[:, :-1],
    }
    np.testing.assert_allclose(*(contender() for contender in contenders.values()), atol=1e-4)
    race(contenders, runs)
