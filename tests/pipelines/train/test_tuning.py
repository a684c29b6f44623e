import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recipes import FRAME, fitted, recipe

from nightscore.pipelines.train.folds import folds
from nightscore.pipelines.train.sample import Sample

DEPTHS = (
    "model=decision_tree",
    "model.params.min_samples_leaf=1",
    "tune.params.max_depth=[1, 4, 30]",
)


def test_a_grid_finds_the_setting_between_too_little_and_too_much():
    result = fitted(FRAME, *DEPTHS)[0]
    assert result.facts["tuned"] == {"max_depth": 4}
    assert result.scorer.model._plan.trees.depth == 4
    assert fitted(FRAME, *DEPTHS, "tune.metric=brier")[0].facts["tuned"] == {"max_depth": 4}


@pytest.mark.parametrize("settings", [DEPTHS, ()])
def test_nothing_in_the_test_rows_changes_the_model(settings):
    result, _, _, test = fitted(FRAME, *settings)
    changed = FRAME.copy()
    changed.loc[test.index, ["income", "twin"]] *= -1
    assert fitted(changed, *settings)[0].scorer.score(test).equals(result.scorer.score(test))


def test_a_random_search_and_a_budget_try_fewer():
    assert len(fitted(FRAME, *DEPTHS, "tune.search=random", "tune.trials=2")[0].facts["tried"]) == 2
    assert (
        "ran out with 2 settings untried" in fitted(FRAME, *DEPTHS, "tune.minutes=1e-9")[0].notes[1]
    )


@settings(max_examples=20)
@given(st.integers(0, 99), st.integers(2, 7), st.sampled_from(["random", "stratified"]))
def test_folds_test_each_row_once_and_keep_equal_draws_together(seed, count, method):
    random = np.random.default_rng(seed)
    split_draw, label = random.integers(0, 700, len(FRAME)) / 700, FRAME.defaulted.to_numpy()
    sample = Sample(FRAME, label, split_draw * np.nan, split_draw, (0.5, 1))
    all_folds = list(folds(sample, recipe().train, method, count))
    assert (sum(fold.roles["test"] for fold in all_folds) == 1).all()
    for fold in all_folds:
        assert (sum(fold.roles.values()) == 1).all()
        if method == "random":
            assert not {*fold.test.split_draw} & {*fold.training.split_draw}
        assert fold.test.weight.sum() == pytest.approx(sample.weight.sum() / count, rel=0.05)


def test_folds_by_time_never_train_on_the_future():
    time = np.arange(len(FRAME), dtype=float)
    sample = Sample(FRAME, FRAME.defaulted.to_numpy(), time, time / len(time), (1, 1))
    all_folds = list(folds(sample, recipe().train, "time", 3))
    assert [(fold.test.time.min(), fold.test.time.max()) for fold in all_folds] == [
        (2000, 2499),
        (1600, 1999),
        (1280, 1599),
    ]
    assert all(fold.training.time.max() < fold.test.time.min() for fold in all_folds)
