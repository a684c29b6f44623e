import lightgbm
import numpy as np
import pandas as pd
import pytest
from tables import ingested, saved, table, task_of

from nightscore import pipelines
from nightscore.pipelines import InputError

TASK = task_of("""
key: id
columns: {id: integer, balance: number, late: number, full: number, purpose: category,
  branch: code, tier: category}
decision: {threshold: 0.3}
""")


def applicants(seed, rows=3000):
    """Balances differ by less than a float32 can tell."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "balance": 1e8 + random.integers(0, 400, rows) / 100,
            "late": random.choice([-1, 0, 0, 1, 2.5, np.nan], rows),
            "full": random.normal(size=rows),
            "purpose": pd.Categorical(random.choice(["Car", "home", "débt", None], rows)),
            "branch": random.choice([0, 3, 40, 41, np.nan], rows),
            "tier": pd.Categorical(random.choice([*"lmh"], rows), [*"lmh"], ordered=True),
        }
    )
    risk = frame.balance - 1e8 - 4 + (frame.late == 0) - frame.late.isna() + frame.full
    risk += (frame.purpose == "débt") + frame.branch.isin([3, 41]) + frame.tier.cat.codes / 2
    return frame, (random.random(rows) < 1 / (1 + np.exp(-risk))).astype(int)


def fitted(folder, **params):
    data = lightgbm.Dataset(*applicants(0), categorical_feature=["purpose", "branch"])
    settings = {"objective": "binary", "verbose": -1, "num_threads": 1, "min_data_per_group": 5}
    booster = lightgbm.train(settings | params, data, 15)
    booster.save_model(folder / "model.txt")
    return booster


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"zero_as_missing": True, "sigmoid": 0.7, "feature_contri": [1, 1, 1, 1, 1, 0]},
        {"use_missing": False, "objective": "cross_entropy"},
        {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.7},
        {"boosting": "dart"},
    ],
)
def test_it_equals_its_library(warehouse, tmp_path, params):
    booster, (rows, _) = fitted(tmp_path, **params), applicants(1)
    rows.loc[:50, "full"] = np.nan
    rows.loc[:50, "branch"] = 7
    rows["purpose"] = rows.purpose.cat.add_categories("boat").mask(rows.index < 20, "boat")
    saved((tmp_path / "model.txt").read_text().replace("\n", "\r\n"), tmp_path / "model.txt")
    pipelines.import_model(TASK, tmp_path / "model.txt", warehouse)
    ingested(TASK, rows.reset_index(names="id"), warehouse)
    pipelines.score_batch(TASK, warehouse)
    scores = table(warehouse, "scores", order=["id"])
    np.testing.assert_allclose(scores.probability, booster.predict(rows), atol=1e-9)
    if not params:
        sizes = pd.DataFrame(booster.predict(rows, pred_contrib=True)[:, :-1], columns=rows.columns)
        for at, reason in scores.reasons.explode().dropna()[:200].items():
            assert reason["contribution"] == pytest.approx(sizes[reason["feature"]][at], abs=1e-5)


@pytest.mark.parametrize(
    ("params", "advice"),
    [
        ({"linear_tree": True}, "linear trees"),
        ({"objective": "regression"}, "objective regression"),
        ({"is_unbalance": True}, "is_unbalance"),
        ({"scale_pos_weight": 3}, "scale_pos_weight 3"),
    ],
)
def test_what_cannot_be_reproduced_is_refused_by_name(warehouse, tmp_path, params, advice):
    fitted(tmp_path, **params)
    with pytest.raises(InputError, match=advice):
        pipelines.import_model(TASK, tmp_path / "model.txt", warehouse)
    saved((tmp_path / "model.txt").read_bytes()[:3000], tmp_path / "model.txt")
    with pytest.raises(InputError, match="not a whole LightGBM model"):
        pipelines.import_model(TASK, tmp_path / "model.txt", warehouse)
