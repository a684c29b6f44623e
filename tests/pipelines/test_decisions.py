"""The view `decisions`, in DuckDB and in Spark, against the labels that the jobs use."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from tables import LOANS, ingested, loans, saved, table, task_of

from nightscore import pipelines
from nightscore.pipelines import IngestOptions
from nightscore.pipelines.records.batches import stored_batches, today
from nightscore.pipelines.records.labels import with_labels
from nightscore.pipelines.records.workspace import live_records
from nightscore.pipelines.runs.run import running

CASES = {
    "as they come": [],
    "adverse only": ["label.adverse_only=true", "label.matures_after_days=12", "time=opened"],
    "with no key": ["key=", "features.exclude=id", "label.matures_after_days=15"],
}


def book(seed, age):
    frame = loans(400, seed).assign(id=np.arange(400) + 1000 * seed)
    opened = pd.Timestamp(today() - timedelta(age)) - pd.to_timedelta(frame.index % 70, "h")
    return frame.assign(
        opened=opened, defaulted=frame.defaulted.astype("Int64").where(frame.id % 3 > 0)
    )


@pytest.mark.parametrize("case", CASES)
def test_the_views_label_is_the_jobs_label(case, spark, warehouse, tmp_path):
    columns = "columns.opened=timestamp", "columns.is_male={type: boolean, sql: sex = 'male'}"
    task, random = task_of(LOANS, *columns, *CASES[case]), np.random.default_rng(0)
    for seed, age in enumerate([40, 16, 13]):
        ingested(task, book(seed, age), warehouse, today() - timedelta(age))
    pipelines.train_model(task, warehouse)
    for day in pipelines.batch_dates(task, today() - timedelta(99), None, warehouse):
        pipelines.score_batch(task, warehouse, day)
    assert "decisions" in pipelines.register_tables(task, warehouse, "viewed").registered
    for age in 9, 6, 3:
        feed = table(warehouse, "records").sample(1500, replace=True, random_state=age)
        feed = feed[["batch_date", *task.record_key]].assign(
            defaulted=random.integers(0, 2, 1500),
            source=random.choice(["bank", "Review"], 1500),
            known_on=[today() - timedelta(int(days)) for days in random.integers(-2, 5, 1500)],
        )
        day = today() - timedelta(age)
        pipelines.ingest_labels(
            task, [saved(feed, tmp_path / "f.csv")], warehouse, IngestOptions(day)
        )
        if age == 6:
            day = today() - timedelta(16)
            ingested(task, book(1, 16)[::-1], warehouse, day, replace=True)
            pipelines.score_batch(task, warehouse, day)
    with running("look", task, warehouse) as run:
        batches = stored_batches(run.store).values()
        rows = with_labels(run, live_records(run, batches), batches, today())
        expected = rows.collect(["id", "label"]).to_pandas().sort_values("id").label.fillna(-1)
    in_duckdb = pipelines.query_frame("FROM loans.decisions ORDER BY id", warehouse)
    spark.conf.set("spark.sql.session.timeZone", "Pacific/Kiritimati")
    try:
        in_spark = spark.table("viewed.decisions").drop("reasons").orderBy("id").toPandas()
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")
        spark.sql("DROP DATABASE viewed CASCADE")
    assert set(expected) == {-1, 0, 1}
    for view in in_duckdb, in_spark:
        assert view.label.fillna(-1).tolist() == expected.tolist()
        assert {"probability", "amount", "opened"} <= {*view} and not {"sex", "is_male"} & {*view}
