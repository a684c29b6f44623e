import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from tables import ingested, table, task_of

from nightscore import pipelines
from nightscore.pipelines import InputError
from nightscore.pipelines.stats import binning
from nightscore.pipelines.stats.additive import Term, fit_additive

CARD = """
label: bad
key: id
columns:
  id: integer
  ratio: number
  order: integer
  months: {special: [-9, -7]}
  shop: category
  branch: code
  owns: boolean
  noise: number
model: scorecard
"""
SHOPS = {"O'Brien": 1, 'the "Best"': -1, "back\\slash": 0.5, "${x}": -0.5, "Straße": 1.5, None: 0}


def applicants(rows=6000):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": range(rows),
            "ratio": random.integers(0, 11, rows) / 10 + 0.4 - 0.4,
            "order": random.integers(18, 80, rows),
            "months": random.choice([*range(20), -9, -9, -7, np.nan], rows),
            "shop": random.choice(list(SHOPS), rows),
            "branch": random.choice([1, 2, 30], rows),
            "owns": random.random(rows) < 0.5,
            "noise": random.normal(size=rows),
        }
    )
    of_months = frame.months.map(lambda m: {-9: 1.5, -7: -1}.get(m, -m / 20)).fillna(0.5)
    risk = 2 * frame.ratio + ((frame.order - 50) / 22) ** 2 + of_months + frame.shop.map(SHOPS)
    frame["truth"] = risk + 0.5 * (frame.branch == 30) - 0.6 * frame.owns - 3
    return frame.assign(bad=(random.random(rows) < 1 / (1 + np.exp(-frame.truth))).astype(int))


ROWS = applicants()


def card_of(task, warehouse):
    """Train and score, and return the table of points."""
    ingested(task, ROWS, warehouse)
    pipelines.train_model(task, warehouse)
    pipelines.score_batch(task, warehouse)
    pipelines.export_model(task, warehouse.parent / "points.csv", warehouse)
    return pd.read_csv(warehouse.parent / "points.csv")


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    warehouse = tmp_path_factory.mktemp("scorecard") / "warehouse"
    return warehouse, card_of(task_of(CARD), warehouse)


def test_the_regression_is_scikit_learns():
    bins = np.random.default_rng(0).integers(0, 4, (2, len(ROWS))), ROWS.order.to_numpy() // 20
    columns = [*bins[0], bins[1]]
    terms = [Term(column, np.eye(4), np.full(4, 0.5), np.zeros(4)) for column in columns]
    ours = fit_additive(terms, ROWS.bad.to_numpy(), np.ones(len(ROWS)))
    one_hot = np.hstack([np.eye(4)[column] for column in columns])
    theirs = LogisticRegression(C=0.5, tol=1e-9).fit(one_hot, ROWS.bad).decision_function(one_hot)
    assert ours.margin == pytest.approx(theirs, abs=5e-3)


@given(st.lists(st.tuples(st.floats(-3, 3), st.integers(1, 50)), min_size=1, max_size=30))
def test_merged_bins_are_few_sizeable_and_in_order(cells):
    effects, rows = np.array(cells, float).T
    bins = binning.merged(effects, rows, [rows / rows.sum() / 0.1], 5, 0)
    assert set(np.diff(bins)) <= {0, 1}
    assert bins[-1] < 5
    assert np.bincount(bins, rows).min() >= 0.0999 * rows.sum()


def test_bins_follow_the_risk_and_lose_little(card):
    warehouse, points = card
    intervals = points[points.low.notna() | points.high.notna()].groupby("feature")
    assert intervals.size().max() <= 8
    assert intervals.share.min().min() > 0.035
    assert intervals.get_group("ratio").points.is_monotonic_decreasing
    turns = np.diff(np.sign(np.diff(intervals.get_group("order").points)))
    assert list(turns[turns != 0]) == [-2]
    months = points[points.feature == "months"].set_index("bin").points
    assert months["special code -9"] < months["missing"] < months["special code -7"]
    tested = table(warehouse, "scores").merge(ROWS, on="id").query("not seen_in_training")
    best = roc_auc_score(tested.bad, tested.truth)
    assert roc_auc_score(tested.bad, tested.probability) > best - 0.015


def test_weight_of_evidence_and_information_value_are_the_textbooks(card):
    seen = table(card[0], "scores").merge(ROWS, on="id").query("seen_in_training")
    goods, bads = pd.crosstab(seen.owns, seen.bad, normalize="columns").to_numpy().T
    owns = card[1].query("feature == 'owns'")[:2]
    assert list(owns.weight_of_evidence) == pytest.approx(np.log(goods / bads))
    assert owns.information_value.max() == pytest.approx((goods - bads) @ np.log(goods / bads))


def test_a_reason_is_the_points_that_its_bin_lost_against_the_average(card):
    warehouse, points = card
    shop = points[points.feature == "shop"]
    lost = shop.points @ shop.share - shop.points[shop.bin.str.contains("strasse")].item()
    reasons = table(warehouse, "scores").reasons.explode().dropna()
    (size,) = {reason["contribution"] for reason in reasons if reason["value"] == "Straße"}
    assert size * 20 / np.log(2) == pytest.approx(lost)


def test_its_sql_gives_the_stored_scores_in_duckdb_and_spark(card, spark, tmp_path):
    warehouse, task = card[0], task_of(CARD)
    pipelines.export_model(task, tmp_path / "card.sql", warehouse)
    sql, stored = (tmp_path / "card.sql").read_text(), table(warehouse, "scores", order=["id"])
    records = pa.table(table(warehouse, "records"))
    spark.createDataFrame(records).createOrReplaceTempView("records")
    for rows in duckdb.sql(sql).df(), spark.sql(sql).toPandas():
        for name in "probability", "points":
            np.testing.assert_allclose(rows.sort_values("id")[name], stored[name], rtol=1e-11)
    spark.catalog.dropTempView("records")
    pipelines.export_model(task, tmp_path / "card.html", warehouse)
    for page in (
        tmp_path / "card.html",
        pipelines.write_report(task, warehouse, None, tmp_path / "night.html").file,
    ):
        assert "special code -9" in (tmp_path / page).read_text()


def test_a_modeller_sets_bins_and_directions(warehouse):
    bins = "model.params.bins={order: [30, 45, 60], branch: [[1, 30]]}"
    points = card_of(task_of(CARD, bins, "features.monotone={months: rising}"), warehouse)
    bins = points.groupby("feature").bin.agg(list)
    assert bins["order"] == [
        "under 30",
        "30 to under 45",
        "45 to under 60",
        "60 and over",
        "missing",
    ]
    assert bins["branch"] == ["1, 30", "2", "missing"]
    assert bins["months"][0] == "any value"  # the data says that it falls
    with pytest.raises(InputError, match='nearest is "30"'):
        pipelines.train_model(task_of(CARD, "model.params.bins={branch: [[300]]}"), warehouse)

    task = task_of(CARD, "model={params: {n_estimators: 20}}", "features.monotone={order: rising}")
    version = pipelines.train_model(task, warehouse).model.model_version
    ages = pd.concat([ROWS[:1]] * 60).assign(order=range(20, 80))
    scores = pipelines.load_model(task, warehouse, version).score(ages)
    assert scores.probability.is_monotonic_increasing
    with pytest.raises(InputError, match="is no scorecard"):
        pipelines.export_model(task, warehouse.parent / "card.sql", warehouse, version)
