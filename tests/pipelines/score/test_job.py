import shutil

import numpy as np
import pandas as pd
import pytest
from deltalake import DeltaTable, write_deltalake
from pyspark.sql import functions as F
from tables import (
    FEB,
    JAN,
    LOANS,
    fingerprint,
    ingested,
    library_probability,
    loans,
    table,
    task_of,
)

from nightscore.pipelines import (
    InputError,
    audit_batch,
    list_models,
    promote_model,
    score_batch,
    score_frame,
    train_model,
)
from nightscore.pipelines.warehouse import delta_files


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """January scored by model 1, with model 2 waiting."""
    warehouse = tmp_path_factory.mktemp("trained") / "warehouse"
    ingested(task_of(), loans(), warehouse)
    train_model(task_of(), warehouse)
    train_model(task_of(LOANS, "model.params.max_depth=2"), warehouse)
    score_batch(task_of(), warehouse)
    return warehouse


@pytest.fixture
def warehouse(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "warehouse")


def test_stored_scores_are_the_librarys_own(trained):
    model = table(trained, "models", order=["model_version"]).iloc[0]
    records, scores = (table(trained, name, order=["id"]) for name in ("records", "scores"))
    assert scores.id.tolist() == loans().id.tolist()
    np.testing.assert_allclose(
        scores.probability, library_probability(model, records), atol=1e-6, rtol=0
    )
    assert (scores.flag == (scores.probability >= model.threshold)).all()
    assert (scores.expected_loss == scores.probability * records.amount).all()
    assert "sex" not in scores


@pytest.mark.parametrize(("partitions", "batch_rows"), [(1, 100_000), (7, 13), (2, 1)])
def test_a_score_depends_on_its_row_alone(partitions, batch_rows, spark, trained):
    records = spark.read.format("delta").load(str(trained / "loans" / "records"))
    shuffled = records.repartition(partitions).sortWithinPartitions(F.rand(partitions))
    # A caller's codes may have become floats on the way.
    shuffled = shuffled.select(records.columns[::-1]).withColumn("branch", F.col("branch") * 1.0)
    setting = "spark.sql.execution.arrow.maxRecordsPerBatch"
    usual = spark.conf.get(setting)
    spark.conf.set(setting, batch_rows)
    try:
        scores = (
            score_frame(task_of(), shuffled, trained).select("id", "probability", "flag").collect()
        )
    finally:
        spark.conf.set(setting, usual)
    stored = table(trained, "scores", order=["id"])[["id", "probability", "flag"]]
    assert sorted(scores) == list(stored.itertuples(index=False))


def test_a_frame_without_a_feature_is_refused(spark, trained):
    frame = spark.createDataFrame([(1.0, 2.0)], "amount double, annual_income double")
    with pytest.raises(InputError, match=r'"income" is missing.* nearest is "annual_income"'):
        score_frame(task_of(), frame, trained)


def test_a_scored_date_keeps_its_model_until_it_is_rescored(warehouse):
    task, first = task_of(), table(warehouse, "scores", order=["id"])
    promote_model(task, 2, warehouse)
    assert [card.is_champion for card in list_models(task, warehouse)] == [False, True]
    assert score_batch(task, warehouse).written == 0
    with pytest.raises(InputError, match=r"scored with model 1\. Give --rescore"):
        score_batch(task, warehouse, model_version=2)
    with pytest.raises(InputError, match=r"no model version 3\. There are: 2, 1"):
        promote_model(task, 3, warehouse)
    assert table(warehouse, "scores", order=["id"]).equals(first)

    assert score_batch(task, warehouse, rescore=True).replaced == len(first)
    assert score_batch(task, warehouse, rescore=True).replaced == 0
    assert table(warehouse, "scores").model_version.tolist() == [2] * len(first)
    assert table(warehouse, "score_history", order=["id"])[first.columns].equals(first)


def test_scores_follow_the_records_that_are_appended_or_replaced(warehouse):
    task, first = task_of(), table(warehouse, "scores", order=["id"])
    promote_model(task, 2, warehouse)
    ingested(task, loans(40, seed=1).assign(id=range(40)), warehouse, append=True)
    with pytest.raises(InputError, match="changed since they were scored"):
        audit_batch(task, warehouse)
    assert score_batch(task, warehouse).written == 40
    scores = table(warehouse, "scores", order=["id"])
    assert not scores.seen_in_training[:40].any()
    assert scores[40:].reset_index(drop=True).equals(first)

    ingest = ingested(task, loans(100), warehouse, replace=True)
    summary = score_batch(task, warehouse)
    assert (summary.model_version, summary.scores, summary.replaced) == (1, 100, 1540)
    assert set(table(warehouse, "scores").ingest_id) == {ingest.ingest_id}


def test_a_model_refuses_records_whose_column_was_defined_otherwise(warehouse):
    changed = task_of(LOANS, "columns.purpose.recode={car: debt}")
    ingested(changed, loans(50), warehouse, FEB)
    before = fingerprint(warehouse)
    with pytest.raises(InputError, match="another definition of purpose"):
        score_batch(changed, warehouse)
    assert fingerprint(warehouse) == before
    assert set(table(warehouse, "scores").batch_date) == {JAN}


def test_a_changed_key_cannot_be_joined_on_by_mistake(warehouse):
    with pytest.raises(InputError, match="gave the key its present definition"):
        audit_batch(task_of(LOANS, "key=branch"), warehouse)
    with pytest.raises(InputError, match="scores hold it as bigint, not string"):
        ingested(task_of(LOANS, "columns.id=text"), loans(50), warehouse, replace=True)


def test_a_setting_that_only_training_applies_is_not_ignored_in_silence(warehouse):
    assert score_batch(task_of(), warehouse).notes == []
    (note,) = score_batch(task_of(LOANS, "decision.threshold=0.1"), warehouse).notes
    assert note.startswith("The task's decision differs")


@pytest.mark.parametrize("model", ["logistic_regression", "random_forest", "svm"])
def test_other_recipes_score_as_they_were_evaluated(model, warehouse):
    recipe = f"model={model}", "imbalance=smote", "prepare.components=5", "features.exclude=amount"
    costs = "decision={by_cost: true, review_cost: 200}", "loss_given_default=0.4"
    task = task_of(LOANS, *recipe, *costs)
    card = train_model(task, warehouse, promote=True).model
    score_batch(task, warehouse, rescore=True)
    records, scores = (table(warehouse, name, order=["id"]) for name in ("records", "scores"))
    np.testing.assert_allclose(scores.expected_loss, 0.4 * scores.probability * records.amount)
    assert (scores.flag == (scores.expected_loss >= 200)).all()
    unseen = ~scores.seen_in_training
    assert scores.probability[unseen].mean() == pytest.approx(
        card.metrics["mean_probability"], abs=1e-12
    )
    assert card.threshold_on == "expected_loss"


@pytest.mark.parametrize(
    "recipe", ["mitigation=none", "mitigation={name: equalized_odds, group_at_decision: true}"]
)
def test_tasks_and_the_pandas_udf_give_the_same_scores(recipe, spark, warehouse, monkeypatch):
    task = task_of(LOANS, recipe)
    train_model(task, warehouse, promote=True)
    monkeypatch.setattr(delta_files, "ROWS_PER_FILE", 200)  # more splits than row groups
    score_batch(task, warehouse, rescore=True)
    records = spark.read.format("delta").load(str(warehouse / "loans" / "records"))
    columns = ["id", "probability", "flag", "reasons"]
    by_udf = score_frame(task, records, warehouse).select(columns).toArrow().sort_by("id")
    stored = table(warehouse, "scores", order=["id"])[columns]
    pd.testing.assert_frame_equal(stored, by_udf.to_pandas(), check_exact=True)


def test_scores_are_joined_by_key_once_their_files_are_out_of_step(warehouse, caplog):
    def audit():
        caplog.clear()
        audit_batch(task_of(), warehouse)
        return table(warehouse, "audits", order=["subject", "group_name", "metric"]).value

    caplog.set_level("INFO")
    paired = audit()
    assert "by key" not in caplog.text
    scores = DeltaTable(warehouse / "loans" / "scores")
    write_deltalake(
        scores, scores.to_pyarrow_dataset().to_table().sort_by("probability"), mode="overwrite"
    )
    np.testing.assert_allclose(audit(), paired, rtol=1e-9)
    assert "by key" in caplog.text
