from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from policy import POLICY, TONIGHT, by_policy, scored, trained
from scipy import stats
from sklearn.metrics import roc_auc_score
from tables import FEB, JAN, LOANS, MAR, ingested, table, task_of

from nightscore import pipelines
from nightscore.pipelines import InputError
from nightscore.pipelines.stats import backtests
from nightscore.pipelines.stats.intervals import Count
from nightscore.pipelines.validate import decisions
from nightscore.udfs.validation import to_four_digits

TASK = task_of(LOANS + POLICY, "shadow=[2]")


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    """Its warehouse, and the rows that a validation may use, with both versions' decisions."""
    warehouse = tmp_path_factory.mktemp("validation") / "warehouse"
    trained(warehouse, TASK)
    pipelines.train_model(task_of(LOANS, "model=logistic_regression"), warehouse, night=JAN)
    ingested(TASK, TONIGHT[:70].drop(columns="defaulted"), warehouse, MAR)
    parts = []
    for day in JAN, FEB:
        pipelines.score_batch(TASK, warehouse, day)
        shadow = scored(warehouse, "shadow_scores", day)
        parts.append(
            scored(warehouse, day=day).assign(other=shadow.probability, other_flag=shadow.flag)
        )
    return warehouse, pd.concat(parts).query("not seen_in_training").reset_index()


@pytest.fixture(scope="module")
def figures(book):
    pipelines.validate_model(TASK, book[0])
    return table(book[0], "validations").set_index(["section", "segment", "metric"]).sort_index()


@pytest.mark.parametrize(
    ("rows", "defaults", "probability", "jeffreys", "binomial"),
    [
        (1000, 15, 0.01, 0.063228, 0.082412),
        (200, 0, 0.02, 0.995552, 1),
        (500, 30, 0.05, 0.152471, 0.176471),
    ],
)
def test_backtests_meet_worked_values(rows, defaults, probability, jeffreys, binomial):
    count = Count(defaults, rows)
    assert backtests.jeffreys_test(count, probability) == pytest.approx(jeffreys, abs=1e-6)
    assert backtests.binomial_test(count, probability) == pytest.approx(binomial, abs=1e-6)


def test_delongs_interval_is_that_of_all_pairs():
    random = np.random.default_rng(0)
    label, rows = random.integers(0, 2, 60), random.integers(1, 4, 60)
    score = (label + random.normal(size=60)).round(1)
    adverse, favourable = (np.repeat(score, rows * (label == value)) for value in (1, 0))
    wins = (np.sign(adverse[:, None] - favourable) + 1) / 2
    error = np.sqrt(sum(stats.sem(wins.mean(axis)) ** 2 for axis in (0, 1)))
    expected = wins.mean(), *stats.norm.interval(0.95, wins.mean(), error)
    assert tuple(backtests.roc_auc(score, label, rows)) == pytest.approx(expected)


@given(st.floats(0, 1e9), st.integers(10, 99), st.integers(-9, 6))
def test_rounding_moves_no_score_across_a_round_cut_off(score, digits, exponent):
    cutoff = float(f"{digits}e{exponent}")
    scores = np.array([score, cutoff, np.nextafter(cutoff, 0)])
    assert list(to_four_digits(pa.array(scores)).to_numpy() >= cutoff) == list(scores >= cutoff)


def test_it_says_what_it_left_out(book, figures):
    counts = figures.value["records", "all"].to_dict()
    assert (counts["used"], counts["no_label"]) == (len(book[1]), 70)
    assert counts["seen_in_training"] == 5000 - len(book[1])
    with pytest.raises(InputError, match="70 that have no outcome"):
        pipelines.validate_model(TASK, book[0], first=MAR)
    with pytest.raises(InputError, match='"income" is no category'):
        pipelines.validate_model(TASK, book[0], by=["income"])


def test_discrimination_and_calibration_equal_the_libraries(book, figures):
    rows = book[1]
    segments = {
        "all": rows,
        f"period={FEB}": rows[rows.batch_date == FEB],
        "sex=female": rows[rows.sex == "female"],
        "purpose=unknown": rows[rows.purpose.isna()],
    }
    for name, part in segments.items():
        auc, measured = (
            roc_auc_score(part.defaulted, part.probability),
            figures.loc["discrimination", name],
        )
        assert (measured.value["roc_auc"], measured.n["roc_auc"]) == pytest.approx((auc, len(part)))
        assert measured.value["gini"] == pytest.approx(2 * auc - 1)
    for grade, part in rows.groupby("grade"):
        bad = part.defaulted.sum()
        p = stats.beta.cdf(part.probability.mean(), bad + 0.5, len(part) - bad + 0.5)
        assert figures.value["calibration", f"grade={grade}", "jeffreys_p"] == pytest.approx(p)
    shares = rows.grade.value_counts(normalize=True)
    assert figures.value["calibration", "all", "herfindahl"] == pytest.approx(shares @ shares)


def test_the_strategy_table_applies_the_rules_at_each_cut_off(book, figures):
    rows, strategy = book[1], figures.value["strategy"].unstack()
    assert len(strategy) > 8
    for name, measured in strategy.iterrows():
        is_approved = by_policy(rows, float(name.partition("=")[2] or 0.3)) == 0
        approved, rates = rows[is_approved], pd.Series(is_approved).groupby(rows.sex).mean()
        assert measured.to_dict() == pytest.approx(
            {
                "approval_rate": is_approved.mean(),
                "bad_rate": approved.defaulted.mean(),
                "loss": approved.amount @ approved.defaulted,
                "disparate_impact:sex": rates["female"] / rates["male"],
            }
        )


def test_rules_reasons_and_the_shadow_are_counted(book, figures):
    rows, shadow = book[1], figures.value["shadows", "shadow=2"]
    assert figures.value["rules", "rule=rich", "share"] == pytest.approx((rows.income > 85).mean())
    codes = [[reason["code"] for reason in reasons] for reasons in rows.reasons.dropna()]
    expected = [np.mean(["R02" in given[:most] for given in codes]) for most in (4, 1)]
    assert list(figures.value["reasons", "code=R02"]) == pytest.approx(expected)
    swapped_in = rows.query("flag == 1 and other_flag == 0")
    assert shadow["swap_in_records"] == len(swapped_in)
    assert shadow["swap_in_adverse_rate"] == pytest.approx(swapped_in.defaulted.mean())
    ours, theirs = rows[rows.flag == 1], rows.nlargest(rows.flag.sum(), "other")
    difference = theirs.amount @ theirs.defaulted - ours.amount @ ours.defaulted
    assert shadow["loss_difference"] == pytest.approx(difference)


def test_a_large_book_on_either_engine_gives_the_same(book, figures, either_engine, monkeypatch):
    monkeypatch.setattr(decisions, "MOST_EXACT_ROWS", 0)
    pipelines.validate_model(TASK, book[0])
    again = table(book[0], "validations").set_index(figures.index.names).sort_index()
    sections = ["strategy", "calibration", "discrimination"]
    pd.testing.assert_series_equal(again.value[sections], figures.value[sections], atol=2e-3)


def test_a_book_that_has_changed_is_found_wanting(warehouse):
    trained(warehouse, TASK)
    changed = TONIGHT.assign(income=TONIGHT.income.sample(frac=1, random_state=0).to_numpy() + 25)
    ingested(TASK, changed.assign(purpose="<b>car</b>"), warehouse, MAR)
    validation = pipelines.validate_model(TASK, warehouse, first=FEB)
    page = Path(validation.page).read_text()
    for finding in "ROC AUC has fallen", "too low in grade A", "income has moved":
        assert finding in page
    assert "Version 2 was not compared" in page
    assert "<b>car" not in page
    failed = {f.segment for f in validation.figures if f.status == "fail" and "period" in f.segment}
    assert failed == {f"period={MAR}"}
