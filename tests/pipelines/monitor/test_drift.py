import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

from nightscore.pipelines.monitor import drift
from nightscore.pipelines.monitor.baseline import Bins, column
from nightscore.pipelines.task.limits import Monitor
from nightscore.udfs.encoding import Feature

NUMBER, CATEGORY = Feature("x", "double"), Feature("x", "string", ("a", "b"))
RANDOM = np.random.default_rng(0)


def readings(feature, then, now):
    then, now = (pd.DataFrame({"x": values}) for values in (then, now))
    bins = Bins.of(*column(feature, then), feature.categories is not None)
    return {found.metric: found for found in drift.of_feature(feature, now, bins, Monitor())}


def test_the_published_vector_and_scipys_test():
    assert drift.psi(np.array([1, 2, 3, 4]), np.ones(4)) == pytest.approx(0.228217, abs=1e-6)
    expected = chi2_contingency([[10, 20, 30], [20, 20, 21]], lambda_="log-likelihood").pvalue
    assert drift.p_value([10, 20, 30, 0], [20, 20, 21, 0]) == pytest.approx(expected)


@pytest.mark.parametrize(("shift", "status"), [(0, "pass"), (0.4, "warn"), (0.7, "fail")])
def test_a_shift_is_graded_by_its_size(shift, status):
    assert readings(NUMBER, *RANDOM.normal([[0], [shift]], 1, (2, 9000)))["psi"].status == status


def test_a_small_batch_raises_no_alarm_by_chance():
    then = RANDOM.normal(size=5000)
    found = [readings(NUMBER, then, RANDOM.normal(size=30))["psi"] for _ in range(300)]
    assert np.mean([reading.value > 0.25 for reading in found]) > 0.3
    assert {reading.status for reading in found} == {"pass"}


@pytest.mark.parametrize("value", [-1.0, 1.0])
def test_a_column_that_was_nearly_constant_shows_a_move_either_way(value):
    assert readings(NUMBER, [0.0] * 990 + [5.0] * 10, [0.0, value] * 500)["psi"].status == "fail"


def test_missing_and_unseen_values_are_told_apart():
    found = readings(CATEGORY, ["a", "b"] * 500, ["A", "b", "new", "new", None] * 200)
    assert (found["unseen_rate"].value, found["missing_rate"].value) == (0.4, 0.2)
    assert {reading.status for reading in found.values()} == {"fail"}


@pytest.mark.parametrize(
    ("rows", "status"), [(1100, "pass"), (300, "warn"), (100, "fail"), (2500, "fail")]
)
def test_a_quiet_weekend_is_no_alarm_but_half_a_file_of_one_is(rows, status):
    assert drift.of_size(rows, [1000] * 5 + [300] * 2, Monitor()).status == status


@pytest.mark.parametrize("usual", [0, np.nan])
@pytest.mark.parametrize("share", [0.3, 0.08, 0.01])
def test_a_change_among_the_few_other_values_is_an_alarm(usual, share):
    random, feature = np.random.default_rng(0), Feature("past_due", "double")

    def night(factor):
        values = np.where(
            random.random(5000) < share, factor * random.uniform(20, 200, 5000), usual
        )
        return pd.DataFrame({"past_due": values})

    bins = Bins.of(*column(feature, night(1)))
    for factor, is_alarm in (1, False), (100, True), (0.01, True):
        readings = drift.of_feature(feature, night(factor), bins, Monitor.model_validate({}))
        assert any(reading.status == "fail" for reading in readings) == is_alarm
