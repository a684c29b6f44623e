"""Every kind of scorer gives on Spark, however the rows are batched, what it gives here."""

import pandas as pd
import pytest
from pyspark.sql import functions as F
from recipes import FRAME, fitted
from tables import LOANS, loans, saved, table, task_of

from nightscore.pipelines import run_night
from nightscore.pipelines.records.sampling import decision_draw_sql
from nightscore.pipelines.score.frame import with_results
from nightscore.udfs.policy import Policy
from nightscore.udfs.scorer import DECISION_DRAW
from nightscore.udfs.scoring import Decider, results

FEW_EPOCHS = "model.params.epochs=2"


@pytest.mark.parametrize(
    "settings",
    [
        ["model=logistic_regression", "prepare={log: amount, impute: regression, components: 4}"],
        ["model=decision_tree", "prepare={max_correlation: 0.9, select: filter, keep: 4}"],
        ["model=random_forest", "prepare.pool_above=2"],
        ["model=adaboost", "decision={by_cost: true, review_cost: 900}"],
        ["model=svm", "prepare.scale=[unit_length, min_max]"],
        ["model=neural_network", FEW_EPOCHS, "prepare.impute=neural"],
        ["model=autoencoder", FEW_EPOCHS],
        ["mitigation={name: hybrid, group_at_decision: true}"],
    ],
    ids=lambda settings: settings[0],
)
def test_any_batching(settings, spark):
    scorer, rows = fitted(FRAME, *settings)[0].scorer, FRAME[:200].drop(columns=DECISION_DRAW)
    records = spark.createDataFrame(rows).repartition(2).sortWithinPartitions(F.rand(0))
    draws = (
        [F.expr(decision_draw_sql(scorer.random_draw)).alias(DECISION_DRAW)]
        if scorer.random_draw
        else []
    )
    sent = records.select("*", *draws).toPandas().sort_values("id")
    expected = results(
        scorer,
        Policy(),
        sent.astype(dict.fromkeys(("amount", "income", "noise", "twin"), float)),
    )
    setting = "spark.sql.execution.arrow.maxRecordsPerBatch"
    usual = spark.conf.get(setting)
    spark.conf.set(setting, 7)
    try:
        scored = with_results(records, Decider(scorer, Policy())).toArrow()
    finally:
        spark.conf.set(setting, usual)
    assert scored.sort_by("id").select(expected.column_names).to_pylist() == expected.to_pylist()
    assert 0 < sum(expected["flag"].to_pylist()) < len(rows)


def test_a_night_with_no_labels_writes_anomaly_scores_and_their_reasons(warehouse, tmp_path):
    words = "reasons.words.income=Unusual income"
    task = task_of(LOANS, "model=autoencoder", FEW_EPOCHS, words)
    frame = loans().drop(columns="defaulted")
    frame.loc[3, "income"] = 700.25
    night = run_night(task, [saved(frame, tmp_path / "a.csv")], warehouse)
    scores = table(warehouse, "scores", order=["id"])
    assert scores.probability.isna().all()
    assert (scores.flag == (scores.anomaly_score >= night.train.model.threshold)).all()
    assert scores.seen_in_training.mean() == pytest.approx(0.8, abs=0.01)
    assert scores.reasons.notna().equals(scores.flag == 1)
    first = pd.Series(scores.reasons[3][0])
    assert (first.feature, first.value, first.wording) == ("income", "700.25", "Unusual income")
