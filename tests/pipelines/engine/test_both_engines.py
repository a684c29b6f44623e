"""The main flows give equal tables on the local engine and on Spark, with or without a shuffle."""

from datetime import timedelta

import pandas as pd
import pytest
from cards import CARDS, FIRST, payments
from tables import FEB, JAN, LOANS, assert_equal_tables, ingested, loans, saved, table, task_of

from nightscore import pipelines
from nightscore.pipelines import IngestOptions, InputError
from nightscore.pipelines.engine import choice, session, shuffle
from nightscore.pipelines.engine.choice import engine_name, using_engine
from nightscore.pipelines.engine.spark import SparkEngine
from nightscore.pipelines.ingest import splitting
from nightscore.udfs.location import Location


def loan_nights(warehouse):
    """With rejects, a repeated key, both kinds of expression, random decisions and regressions."""
    task = task_of(
        LOANS,
        "columns.ratio={sql: 'try_divide(amount, income)', bands: [50, 100]}",
        "train.where=amount > 100",
        "mitigation={name: equalized_odds, group_at_decision: true}",
        "audit={controls: [income], where: 'branch IS NOT NULL'}",
        "report=false",
    )
    frame = loans().astype({"amount": object})
    frame.loc[5, "amount"], frame.loc[1400, "id"] = "a lot", frame.id[7]
    path = saved(frame, warehouse.parent / "loans.csv")
    pipelines.run_night(task, [path], warehouse, IngestOptions(JAN))
    ingested(task, loans(300, seed=1), warehouse, FEB)
    pipelines.score_batch(task, warehouse, FEB)
    pipelines.train_model(task, warehouse)
    pipelines.score_batch(task, warehouse, FEB, model_version=2, rescore=True)


def card_nights(warehouse):
    """With batches by time, history, late labels, a rebuild and a queue."""
    task, frame = task_of(CARDS, "report=false"), payments(900)
    last = FIRST + timedelta(5)
    past = saved(frame[frame.batch < last], warehouse.parent / "past.csv")
    pipelines.ingest_files(task, [past], warehouse, IngestOptions(by_time="day"))
    outcomes = frame[frame.batch < last][::9].assign(fraud=1)[["id", "fraud"]]
    feed = saved(outcomes, warehouse.parent / "feed.csv")
    pipelines.ingest_labels(task, [feed], warehouse, IngestOptions(FIRST + timedelta(2)))
    pipelines.rebuild_history(task, warehouse)
    tonight = saved(frame[frame.batch == last], warehouse.parent / "tonight.csv")
    pipelines.run_night(task, [tonight], warehouse, IngestOptions(last))


def spark_jobs(spark):
    return max(spark.sparkContext.statusTracker().getJobIdsForGroup(), default=-1)


@pytest.mark.parametrize("flow", [loan_nights, card_nights])
def test_both_engines_write_the_same_rows(flow, spark, tmp_path, monkeypatch):
    monkeypatch.setattr(splitting, "MOST_SPLIT_BYTES", 20_000)
    monkeypatch.setattr("nightscore.udfs.reading.text.BLOCK_BYTES", 20_000)
    monkeypatch.setattr(shuffle, "FEW_ROWS", 0)
    jobs = {}
    for engine in "local", "spark":
        before = spark_jobs(spark)
        with using_engine(engine):
            flow(tmp_path / engine)
        jobs[engine] = spark_jobs(spark) - before
        assert set(table(tmp_path / engine, "runs").engine) == {engine}
    assert jobs["local"] == 0 < 10 < jobs["spark"]
    assert_equal_tables(tmp_path / "local", tmp_path / "spark")


@pytest.mark.parametrize("flow", [loan_nights, card_nights])
def test_splits_and_buckets_change_no_row(flow, tmp_path, monkeypatch):
    flow(tmp_path / "whole")
    monkeypatch.setattr(splitting, "MOST_SPLIT_BYTES", 3000)
    monkeypatch.setattr("nightscore.udfs.reading.text.BLOCK_BYTES", 3000)
    monkeypatch.setattr(shuffle, "FEW_ROWS", 0)
    monkeypatch.setattr(shuffle, "ROWS_PER_BUCKET", 100)
    flow(tmp_path / "cut")
    assert len(list(tmp_path.glob("cut/loans/scores/**/*.parquet"))) > len(
        list(tmp_path.glob("whole/loans/scores/**/*.parquet"))
    )
    assert_equal_tables(tmp_path / "whole", tmp_path / "cut")


def test_a_fault_in_the_data_is_worded_alike(engine, warehouse):
    with pytest.raises(InputError, match=r"^columns\.x fails on some row: Division by zero"):
        ingested(task_of(LOANS, "columns.x.sql=amount / (branch - 1)"), loans(50), warehouse)
    assert not (warehouse / "loans").exists()


def test_the_local_engine_asks_spark_for_one_expression_only(spark, warehouse):
    task = task_of(LOANS, "columns.a.sql=log10(amount)", "columns.b.sql=a * 2")
    before = spark_jobs(spark)
    ingested(task, loans(50), warehouse)
    assert 0 < spark_jobs(spark) - before <= 2  # the first may ask what the executors have
    records = table(warehouse, "records")
    pd.testing.assert_series_equal(10 ** (records.b / 2), records.amount, check_names=False)
    assert set(table(warehouse, "runs").engine) == {"local"}


def test_auto_is_spark_wherever_the_user_has_set_spark_up(spark, monkeypatch):
    assert (engine_name({}), engine_name({"spark.driver.memory": "8g"})) == ("local", "spark")
    for variable in "SPARK_REMOTE", "PYSPARK_GATEWAY_PORT":
        with monkeypatch.context() as patch:
            patch.setenv(variable, "set")
            assert engine_name({}) == "spark"
    monkeypatch.setattr(session, "_started", [])  # so that the session is a caller's
    assert engine_name({}) == "spark"
    monkeypatch.setenv(choice.VARIABLE, "local")
    assert engine_name({"spark.driver.memory": "8g"}) == "local"
    with using_engine("duck"), pytest.raises(InputError, match="take auto, local or spark"):
        engine_name({})


def test_results_too_large_for_sparks_driver_come_through_files(spark, tmp_path):
    spark_engine, sizes = (
        SparkEngine(Location.local(tmp_path / "scratch"), {}),
        [2**20 + 1, *[1] * 255],
    )
    results = spark_engine.map(lambda byte, size: byte * size, sizes, b"x", rows=0)
    assert results == [b"x" * size for size in sizes]
    assert [path.name for path in tmp_path.rglob("*")] == ["scratch"]  # made, and emptied again
