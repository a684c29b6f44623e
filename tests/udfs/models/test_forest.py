import numpy as np
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st

from nightscore.pipelines.train.methods.xgboost_export import export_booster


def grown(seed, rows=6000, columns=5, categorical=0, missing=0.1, rounds=20, **params):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns)).astype(np.float32)
    x[:, :categorical] = random.integers(0, 300, (rows, categorical))
    y = np.sin(3 * x).sum(axis=1) + random.normal(size=rows) > 0.3
    x[random.random(x.shape) < missing] = np.nan
    types = ["c"] * categorical + ["q"] * (columns - categorical)
    data = xgboost.DMatrix(x, y, feature_types=types, enable_categorical=True)
    return xgboost.train({"objective": "binary:logistic", **params}, data, rounds), x


def assert_same_margins_and_contributions(booster, x):
    expected = booster.inplace_predict(x, predict_type="margin")
    np.testing.assert_allclose(export_booster(booster).margin(x.T), expected, atol=2e-6, rtol=2e-7)
    first_rows = xgboost.DMatrix(
        x[:530], feature_types=booster.feature_types, enable_categorical=True
    )
    contributions = booster.predict(first_rows, pred_contribs=True)[:, :-1]
    np.testing.assert_allclose(
        export_booster(booster).contributions(x[:530].T).T, contributions, atol=2e-5
    )


def test_trees_with_over_256_leaves():
    booster, x = grown(0, rows=20_000, categorical=1, max_depth=16, min_child_weight=0, rounds=4)
    assert min(tree.count("leaf") for tree in booster.get_dump()) > 256
    assert_same_margins_and_contributions(booster, x)


@pytest.mark.parametrize("leaves", [255, 256, 257])
def test_trees_at_the_edge_of_one_byte(leaves):
    shape = {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": leaves}
    booster, x = grown(1, rounds=2, min_child_weight=0, reg_lambda=0, **shape)
    assert booster.get_dump()[0].count("leaf") == leaves
    assert_same_margins_and_contributions(booster, x)


def test_over_255_thresholds_on_a_feature_and_values_right_at_them():
    booster, x = grown(2, columns=1, rounds=200, max_bin=4096)
    forest = export_booster(booster)
    cuts = np.unique(forest.threshold[forest.left >= 0])
    assert len(cuts) > 600
    edges = [cuts, np.nextafter(cuts, -np.inf), np.nextafter(cuts, np.inf), [3e38, -3e38, -0.0]]
    assert_same_margins_and_contributions(
        booster, np.concatenate([x[:, 0], *edges], dtype=np.float32)[:, None]
    )


@pytest.mark.parametrize("one_hot_below", [1, 1000])
def test_categorical_splits_with_unseen_categories(one_hot_below):
    booster, x = grown(3, categorical=2, max_cat_to_onehot=one_hot_below, rounds=60)
    assert export_booster(booster).is_categorical.any()
    x[:3, 0] = 300, 5000, -1
    assert_same_margins_and_contributions(booster, x)


def test_a_forest_with_no_splits():
    assert_same_margins_and_contributions(*grown(4, gamma=1e9))


def test_too_few_features_are_refused_rather_than_read_out_of_bounds():
    booster, x = grown(5)
    with pytest.raises(ValueError, match="more than the 2 features"):
        export_booster(booster).margin(x.T[:2])


@settings(max_examples=25)
@given(
    seed=st.integers(0, 1000),
    rows=st.sampled_from([1, 2047, 2048, 2049, 4100]),
    categorical=st.integers(0, 3),
    missing=st.sampled_from([0, 0.03, 0.7]),
    max_depth=st.integers(1, 11),
    tree_method=st.sampled_from(["hist", "approx"]),
)
def test_any_forest_equals_xgboost(rows, **growth):
    booster, x = grown(rows=4100, rounds=5, **growth)
    assert_same_margins_and_contributions(booster, x[:rows])
