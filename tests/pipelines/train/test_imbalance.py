import numpy as np
import pytest

from nightscore.pipelines import InputError
from nightscore.pipelines.stats.matrix import Matrix
from nightscore.pipelines.task.recipe import Imbalance
from nightscore.pipelines.train.imbalance import rebalanced
from nightscore.udfs.encoding import Feature

FEATURES = Feature("amount", "double"), Feature("purpose", "string", ("a", "b", "c"))
RANDOM = np.random.default_rng(0)
LABEL = (np.arange(400) < 100).astype(int)
# Adverse rows have amounts from 1,000 to 2,000 or none, and never the category between a and c.
AMOUNT = np.where(RANDOM.random(400) < 0.3, np.nan, 1000 * (LABEL + RANDOM.random(400)))
PURPOSE = np.where(LABEL, RANDOM.choice([0, 2, np.nan], 400), 1)
ROWS = Matrix.of(np.column_stack([AMOUNT, PURPOSE]).astype(np.float32), LABEL)


def balanced(name, **settings):
    return rebalanced(ROWS, FEATURES, Imbalance(name=name, **settings), seed=0)


@pytest.mark.parametrize(
    ("name", "totals"),
    [
        *((name, [300, 150]) for name in ("class_weight", "random_over", "smote")),
        *((name, [200, 100]) for name in ("random_under", "cluster_centroids", "near_miss")),
        ("none", [300, 100]),
    ],
)
def test_each_method_reaches_the_ratio(name, totals):
    rows = balanced(name, ratio=0.5)
    assert np.bincount(rows.label, rows.weight).tolist() == totals


@pytest.mark.parametrize("name", ["smote", "cluster_centroids"])
def test_synthetic_rows_have_real_categories_and_missing_values(name):
    rows = balanced(name)
    for label, purposes in (0, [1]), (1, [0, 2, np.nan]):
        amount, purpose = rows.values[rows.label == label].T
        np.testing.assert_array_equal(np.unique(purpose), purposes)
        assert np.isnan(amount).any()
        assert np.nanmedian(amount) == pytest.approx(1000 * label + 500, abs=150)


def test_too_few_rows_for_the_neighbours_are_refused():
    with pytest.raises(InputError, match="needs over 100 fit rows of each class"):
        balanced("smote", neighbours=100)
