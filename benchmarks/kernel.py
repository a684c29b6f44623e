"""The forest kernel on one thread, with 300 trees of depth 6 and 3% of values missing."""

from pathlib import Path

import numpy as np
import xgboost

from nightscore.pipelines.train.methods.xgboost_export import export_booster

from .shapes import NUMBERS, cards
from .timing import race

ROWS, QUICK_ROWS = 1_000_000, 200_000


def forest_and_rows(rows: int) -> tuple[xgboost.Booster, np.ndarray]:
    fit, scored = cards(0, 100_000).to_pandas(), cards(100_000, rows).to_pandas()
    names = [*NUMBERS, "amount"]
    settings = {"objective": "binary:logistic", "max_depth": 6, "learning_rate": 0.1}
    booster = xgboost.train(settings, xgboost.DMatrix(fit[names].to_numpy(), fit.is_fraud), 300)
    booster.set_param({"nthread": 1})
    return booster, np.ascontiguousarray(scored[names], np.float32)


def run(rows: int, runs: int, folder: Path) -> None:
    booster, by_row = forest_and_rows(rows)
    forest = export_booster(booster)
    # Each side gets the memory layout that it is fastest on.
    by_feature = np.ascontiguousarray(by_row.T)
    contenders = {
        "Nightscore's kernel": lambda: forest.margin(by_feature),
        "XGBoost's inplace_predict": lambda: booster.inplace_predict(by_row, predict_type="margin"),
    }
    np.testing.assert_allclose(*(contender() for contender in contenders.values()), atol=1e-5)
    race(contenders, runs)
