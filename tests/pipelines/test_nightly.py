import json
import subprocess
import sys
import threading
from datetime import date
from pathlib import Path
from unittest.mock import Mock

import polars
import pyarrow as pa
import pytest
from deltalake import DeltaTable
from tables import FEB, JAN, LOANS, MAR, ingested, loans, saved, table, task_of

from nightscore.pipelines import (
    IngestOptions,
    InputError,
    audit_batch,
    batch_status,
    maintain_tables,
    query,
    run_night,
    run_nights,
    score_batch,
    train_model,
)
from nightscore.pipelines.ingest import commit
from nightscore.pipelines.runs.run import running
from nightscore.pipelines.warehouse.commits import Partitions
from nightscore.pipelines.warehouse.store import task_store
from nightscore.pipelines.warehouse.tables import RUNS, SCORES
from nightscore.udfs.writing import write_batches

MONTHS = [date(2026, month, 1) for month in range(1, 13)]
ORDERS = {
    "records": ["batch_date", "id"],
    "scores": ["batch_date", "id"],
    "audits": ["batch_date", "subject", "group_name", "metric"],
}


def night(warehouse, day):
    path = saved(loans(600, seed=day.month), warehouse.parent / f"{day}.csv")
    return run_night(task_of(), [path], warehouse, IngestOptions(day))


@pytest.fixture(scope="module")
def year(tmp_path_factory):
    """Twelve months of the same accounts."""
    warehouse = tmp_path_factory.mktemp("year") / "warehouse"
    for day in MONTHS:
        night(warehouse, day)
    return warehouse


def test_each_month_of_the_same_accounts_is_scored_and_audited_once(year):
    scores, audits = table(year, "scores"), table(year, "audits")
    assert (
        scores.groupby("batch_date").id.agg(["size", "nunique"]).values.tolist()
        == [[600, 600]] * 12
    )
    assert set(scores[scores.seen_in_training].batch_date) == {JAN}
    rates = audits[(audits.metric == "favourable_rate") & (audits.subject == "model")]
    assert rates.groupby("batch_date").n.sum().to_dict() == dict.fromkeys(MONTHS, 600)
    runs = table(year, "runs").set_index("run_id", verify_integrity=True)
    assert set(runs.job[scores.run_id]) == {"score"}
    assert set(runs.job[runs.parent_run_id[scores.ingest_id]]) == {"nightly"}
    assert json.loads(runs.versions_written[scores.run_id[0]]).keys() == {"scores"}


def test_a_night_run_again_leaves_the_same_rows_after_a_promotion_too(year):
    def stored():
        return [table(year, name, order=order) for name, order in ORDERS.items()]

    before = stored()
    night(year, JAN)
    train_model(task_of(LOANS, "model.params.max_depth=2"), year, promote=True)
    assert night(year, JAN).score.model_version == 1
    records, scores, audits = stored()
    assert records.equals(before[0])
    assert scores.equals(before[1])
    assert audits.drop(columns="run_id").equals(before[2].drop(columns="run_id"))


def assert_all_read(spark, path):
    rows = spark.read.format("delta").load(str(path)).toArrow().num_rows
    assert len(table(path.parents[1], path.name)) == len(polars.read_delta(str(path))) == rows
    with query(f"SELECT * FROM loans.{path.name}", path.parents[1]) as reader:
        assert reader.read_all().num_rows == rows
    return rows


def test_spark_delta_rs_polars_and_duckdb_read_every_table(spark, year):
    paths = sorted((year / "loans").iterdir())
    assert [p.name for p in paths] == [
        "audits",
        "batches",
        "ingests",
        "models",
        "monitors",
        "records",
        "rejects",
        "runs",
        "scores",
    ]
    for path in paths:
        assert_all_read(spark, path)
        delta = DeltaTable(path)
        assert delta.protocol().min_reader_version == 1
        version = delta.metadata().configuration["nightscore.formatVersion"]
        assert version == ("1" if path.name in ("records", "rejects", "batches") else "2")
        assert all(field.metadata.get("comment") for field in delta.schema().fields)


def test_a_small_table_with_over_100_commits(spark, warehouse):
    store = task_store(task_of(), warehouse)
    for number in range(105):
        store.write(RUNS, [{"run_id": str(number)}])
    assert list((warehouse / "loans" / "runs").glob("_delta_log/*.checkpoint*"))
    assert assert_all_read(spark, (warehouse / "loans" / "runs")) == 105


@pytest.mark.slow
def test_a_large_table_with_over_100_commits(spark, warehouse):
    store = task_store(task_of(), warehouse)
    for number in range(105):
        partition = {
            "batch_date": JAN,
            "ingest_id": "a",
            "model_version": 1,
            "run_id": f"r{number}",
        }
        rows = pa.RecordBatch.from_pylist([partition | {"id": 1, "flag": 0}])
        with running("test", task_of(), warehouse) as run:
            files = write_batches(run.destination(SCORES, rows.schema), [rows])
            run.commit(SCORES, rows.schema, files, Partitions({"run_id": ()}))
    assert (
        assert_all_read(spark, warehouse / "loans" / "scores")
        == len(store.partitions(SCORES))
        == 105
    )


def test_a_second_run_waits_for_the_lock(warehouse):
    events = []

    def second():
        with running("second", task_of(), warehouse):
            events.append("second")

    with running("first", task_of(), warehouse):
        (other := threading.Thread(target=second)).start()
        other.join(timeout=0.5)
        events.append("first")
    other.join()
    assert events == ["first", "second"]


def test_analysts_can_tell_what_is_complete_and_what_is_stale(warehouse, tmp_path):
    for day in JAN, FEB:
        saved(loans(600, seed=day.month), tmp_path / f"{day:%Y%m}.csv")
    nights = dict(run_nights(task_of(), [tmp_path / "{date:%Y%m}.csv"], JAN, MAR, warehouse))
    assert {day: bool(night) for day, night in nights.items()} == {JAN: True, FEB: True, MAR: False}
    assert table(warehouse, "batches").is_complete.tolist() == [True, True]
    assert not batch_status(task_of(), warehouse, MAR).is_complete

    def state_of_february():
        found = batch_status(task_of(), warehouse, FEB).state
        return found["is_complete"], found["scores"], found["audit"]

    with pytest.MonkeyPatch.context() as patch, pytest.raises(OSError, match="died"):
        patch.setattr(commit, "log_files", Mock(side_effect=OSError("died")))
        ingested(task_of(), loans(500, seed=7), warehouse, FEB, replace=True)
    assert state_of_february() == (False, "changing", "changing")
    ingested(task_of(), loans(500, seed=7), warehouse, FEB, replace=True)
    assert state_of_february() == (False, "stale", "stale")
    score_batch(task_of(), warehouse)
    assert state_of_february() == (False, "current", "stale")
    audit_batch(task_of(), warehouse)
    assert state_of_february() == (True, "current", "current")


def test_a_killed_run_gets_its_row_from_the_next(warehouse):
    script = f"""
import os
from tables import task_of
from nightscore.pipelines.runs.run import running
with running("doomed", task_of(), {str(warehouse)!r}):
    os.kill(os.getpid(), 9)
"""
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[1])
    for _ in range(2):
        with running("next", task_of(), warehouse):
            pass
    runs = table(warehouse, "runs", order=["started_at"])
    assert runs[["job", "status"]].values.tolist() == [
        ["doomed", "killed"],
        *[["next", "succeeded"]] * 2,
    ]


def test_a_table_of_a_newer_format_is_refused_by_name(warehouse):
    with running("first", task_of(), warehouse):
        pass
    newer = {"nightscore.formatVersion": "3"}
    DeltaTable(warehouse / "loans" / "runs").alter.set_table_properties(
        newer, raise_if_not_exists=False
    )
    with pytest.raises(InputError, match="loans/runs has format version 3"):
        maintain_tables(task_of(), warehouse)
