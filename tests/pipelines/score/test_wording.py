"""A reason's sentence is true of the applicant."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from cards import CARDS
from tables import JAN, saved, table, task_of

from nightscore import pipelines
from nightscore.pipelines import IngestOptions
from nightscore.pipelines.records.features import declared
from nightscore.pipelines.records.phrases import phrase_for

TASK = """
label: bad
key: id
columns: {id: integer, debt: number, income: number, savings: number, secured: boolean}
model: {params: {n_estimators: 60, learning_rate: 0.2, max_depth: 3, folds: 0}}
report: false
"""
TOO_HIGH = "Your debts are too high"


@pytest.fixture(scope="module")
def applicants():
    """Debt is risky when high, when very low and when unknown; income and savings when low."""
    random, size = np.random.default_rng(0), 4000
    debt, income, savings = random.normal(size=(3, size))
    secured, is_unknown = random.random(size) < 0.3, random.random(size) < 0.1
    risk = (
        np.where(is_unknown, 2, 2 * (debt > 0.8) + 2 * (debt < -1.2)) - income - savings - secured
    )
    frame = pd.DataFrame(
        {
            "debt": np.where(is_unknown, np.nan, debt),
            "income": income,
            "savings": savings,
            "secured": secured,
        }
    )
    return frame.assign(id=range(size), bad=(random.logistic(size=size) < risk - 2) * 1)


def reasons(applicants, warehouse, *settings):
    task = task_of(TASK, *settings)
    pipelines.run_night(
        task, [saved(applicants, warehouse.parent / "a.csv")], warehouse, IngestOptions(JAN)
    )
    listed = (
        table(warehouse, "scores").dropna(subset="reasons").explode("reasons", ignore_index=True)
    )
    return pd.DataFrame(listed.reasons.tolist()).assign(id=listed.id).merge(applicants, on="id")


def test_a_lone_sentence_is_given_only_on_its_side(applicants, warehouse):
    words = f"{{debt: {TOO_HIGH}, income: Income does not cover the loan, secured: No collateral}}"
    given = reasons(applicants, warehouse, f"reasons.words={words}")
    debt = given[given.feature == "debt"]
    assert set(debt.wording[debt.debt > 0.8]) == {TOO_HIGH}
    assert set(debt.wording[debt.debt < -0.1].str[:9]) == {"Debt is -"}
    assert set(debt.wording[debt.debt.isna()]) == {"No debt is on file"}
    income = given[given.feature == "income"].groupby("wording").income
    assert income.max()["Income does not cover the loan"] < 0.1
    assert income.size()["Income does not cover the loan"] > 0.9 * income.size().sum()
    assert set(given.query("feature == 'secured' and not secured").wording) == {"No collateral"}
    assert "No collateral" not in set(given.query("secured").wording)


def test_each_side_may_have_its_sentence_and_none_comes_twice(applicants, warehouse):
    sides, means = "{high: Much, low: Little, missing: None known}", "{low: Means are too small}"
    words = f"{{debt: {sides}, income: {means}, savings: {means}}}"
    given = reasons(applicants, warehouse, f"reasons.words={words}")
    debt = given[given.feature == "debt"]
    sides = debt.debt > 0.8, debt.debt < -1.2, debt.debt.isna()
    assert [set(debt.wording[side]) for side in sides] == [{"Much"}, {"Little"}, {"None known"}]
    assert not given.dropna(subset="wording").duplicated(["id", "wording"]).any()
    assert set(given.query("wording == 'Means are too small'").feature) == {"income", "savings"}


def test_a_sentence_against_the_model_is_not_given(applicants, warehouse):
    given = reasons(applicants, warehouse, "reasons.words.income=Your income is too high")
    assert given.query("feature == 'income'").wording.str.fullmatch(r"Income is -?[\d.e-]+").all()


def test_a_feature_that_helped_is_no_reason(applicants, warehouse):
    given = reasons(applicants, warehouse, "decision.threshold=0.001")
    assert (given.contribution.dropna() > 0).all()
    unexplained = given.groupby("id").filter(lambda rows: rows.contribution.isna().any())
    assert len(unexplained) == unexplained.id.nunique() > 0
    assert unexplained.wording.str.contains("cut-off is below the average applicant's").all()


@pytest.mark.parametrize(
    ("name", "value", "sentence"),
    [
        ("amount", 1234.5, "Amount is $1,234.50"),
        ("card_count_6h", 7, "7 payments in the last 6 hours for this card"),
        ("card_distinct_shop_1d", 1, "1 shop in the last day for this card"),
        ("card_since_last_1d", 180, "3 minutes since this card's last payment"),
        ("card_since_last_1d", None, "No earlier payment in the last day for this card"),
        (
            "shop_adverse_rate_1d",
            0.25,
            "25% of the outcomes known in the last day for this shop were adverse",
        ),
    ],
)
def test_with_nothing_configured_a_reason_is_plain(name, value, sentence):
    task = task_of(CARDS, "columns.amount.unit=$")
    said = phrase_for(task, declared(task, name)).sentences(pa.array([value], pa.float64()))
    assert said.to_pylist() == [sentence]
