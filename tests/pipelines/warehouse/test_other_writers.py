"""Spark changes Nightscore's tables, as an administrator might, and Nightscore goes on."""

import json
import shutil

import pytest
from deltalake import DeltaTable
from pyarrow import parquet
from tables import FEB, JAN, LOANS, fingerprint, ingested, loans, saved, table, task_of

from nightscore import pipelines
from nightscore.pipelines import IngestOptions, InputError

TASK = task_of(
    LOANS, "columns.opened=timestamp", "audit.where=opened > '2020-01-01'", "report=false"
)
FIRST_ID = 2**53


def book(rows=600, seed=0):
    return loans(rows, seed).assign(opened="2025-06-30 12:00:00.000007")


def night(warehouse, day, seed=0, **options):
    path = saved(book(seed=seed), warehouse.parent / f"{day}.csv")
    return pipelines.run_night(TASK, [path], warehouse, IngestOptions(day, **options))


@pytest.fixture(scope="module")
def january(tmp_path_factory):
    night(warehouse := tmp_path_factory.mktemp("january") / "warehouse", JAN)
    return warehouse


@pytest.fixture
def warehouse(january, tmp_path):
    return shutil.copytree(january, tmp_path / "warehouse")


@pytest.fixture
def sql(spark, warehouse):
    """Runs Spark SQL, in which `{records}` stands for that table."""
    names = {name: f"delta.`{warehouse}/loans/{name}`" for name in ("records", "scores", "runs")}
    return lambda text: spark.sql(text.format(**names)).collect()


def audited_rows(warehouse):
    pipelines.audit_batch(TASK, warehouse, JAN)
    audit = table(warehouse, "audits").query("batch_date == @JAN and subject == 'model'")
    return audit.query("metric == 'favourable_rate'").n.sum()


def stored_ids(warehouse):
    files = [f for f in warehouse.rglob("*.parquet") if "id" in parquet.read_schema(f).names]
    return {id for file in files for id in parquet.ParquetFile(file).read(["id"])["id"].to_pylist()}


def test_rows_under_a_deletion_vector_are_gone_for_every_job(sql, warehouse):
    for name in "{records}", "{scores}":
        sql(f"ALTER TABLE {name} SET TBLPROPERTIES (delta.enableDeletionVectors = true)")
        sql(f"DELETE FROM {name} WHERE id < {FIRST_ID + 100}")
    assert list(warehouse.glob("loans/records/*.bin"))
    assert audited_rows(warehouse) == 500
    assert pipelines.batch_status(TASK, warehouse).state["records"] == 500
    both = "SELECT count(*) AS n FROM loans.records a JOIN loans.records b USING (id)"
    both += " JOIN loans.scores USING (id)"
    assert pipelines.query_frame(both, warehouse).n[0] == 500
    assert (
        pipelines.train_model(TASK, warehouse).model.sample["labelled"][1]
        == book()[100:].defaulted.sum()
    )
    assert pipelines.score_batch(TASK, warehouse, model_version=2, rescore=True).scores == 500
    assert len(table(warehouse, "score_history")) == 500

    replaced = shutil.copytree(warehouse, warehouse.with_name("replaced"))
    assert night(replaced, JAN, seed=1, replace=True).ingest.replaced == 500
    assert table(replaced, "records").groupby("ingest_id").size().tolist() == [600]

    pipelines.maintain_tables(TASK, warehouse, keep_days=0, unpin=True)
    assert stored_ids(warehouse) == set(range(FIRST_ID + 100, FIRST_ID + 600))
    assert sql("SELECT count(*) FROM {records}")[0][0] == audited_rows(warehouse) == 500
    assert "id" not in logged_statistics(warehouse)


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ("SET TBLPROPERTIES (delta.columnMapping.mode = 'name')", "column mapping"),
        ("ADD CONSTRAINT small CHECK (amount < 1e9)", "the CHECK constraint small"),
        ("SET TBLPROPERTIES (delta.enableRowTracking = true)", "rowTracking"),
    ],
)
def test_a_feature_that_a_write_cannot_honour_is_refused_by_name(change, name, sql, warehouse):
    sql(f"ALTER TABLE {{records}} {change}")
    before = fingerprint(warehouse)
    with pytest.raises(InputError, match=f"records has {name}"):
        ingested(TASK, book(seed=1), warehouse, FEB)
    assert fingerprint(warehouse) == before
    assert audited_rows(warehouse) == 600


def test_the_change_feed_can_be_read(sql, warehouse):
    first = {}
    for name in "records", "scores", "runs":
        sql(f"ALTER TABLE {{{name}}} SET TBLPROPERTIES (delta.enableChangeDataFeed = true)")
        first[name] = DeltaTable(warehouse / "loans" / name).version()
    night(warehouse, FEB, seed=1)
    night(warehouse, FEB, seed=2, replace=True)
    sql(f"DELETE FROM {{records}} WHERE id = {FIRST_ID} AND batch_date = '{JAN}'")
    pipelines.maintain_tables(TASK, warehouse)

    def changes(name):
        feed = f"table_changes_by_path('{warehouse}/loans/{name}', {first[name]})"
        return dict(sql(f"SELECT _change_type, count(*) FROM {feed} GROUP BY 1"))

    assert changes("records") == {"insert": 1200, "delete": 601}
    assert changes("scores") == {"insert": 1200, "delete": 600}
    assert list(changes("runs")) == ["insert"]


def test_files_with_int96_times_and_no_statistics_are_read(spark, sql, warehouse):
    settings = {
        "spark.sql.parquet.outputTimestampType": "INT96",
        "spark.databricks.delta.stats.collect": "false",
    }
    for key, value in settings.items():
        spark.conf.set(key, value)
    try:
        sql("UPDATE {records} SET amount = amount")
    finally:
        for key in settings:
            spark.conf.unset(key)
    (file,) = DeltaTable(warehouse / "loans" / "records").file_uris()
    assert "int96" in str(parquet.read_metadata(file).schema)
    assert audited_rows(warehouse) == 600
    times = pipelines.query_frame(
        "SELECT DISTINCT opened::VARCHAR AS t FROM loans.records", warehouse
    )
    assert times.t.tolist() == ["2025-06-30 12:00:00.000007+00"]
    assert night(warehouse, FEB, seed=1).score.scores == 600


def test_maintenance_spares_restored_files_and_other_peoples_folders(sql, warehouse):
    version = DeltaTable(warehouse / "loans" / "scores").version()
    night(warehouse, JAN, seed=1, replace=True)
    sql(f"RESTORE {{scores}} TO VERSION AS OF {version}")
    night(warehouse, FEB, seed=2)
    (folder := warehouse / "loans" / "scores" / "_exports").mkdir()
    saved("mine", folder / "copy.parquet")
    pipelines.maintain_tables(TASK, warehouse, keep_days=0)
    assert sql("SELECT count(probability) FROM {scores}")[0][0] == 1200
    assert (folder / "copy.parquet").exists()
    assert pipelines.batch_status(TASK, warehouse, JAN).state["scores"] == "stale"


@pytest.mark.parametrize("names", [["records", "scores"], ["scores"], ["records"]])
def test_a_day_that_was_deleted_by_hand_is_not_complete(names, sql, warehouse):
    for name in names:
        sql(f"DELETE FROM {{{name}}} WHERE batch_date = '{JAN}'")
    status = pipelines.batch_status(TASK, warehouse, JAN)
    assert (status.is_complete, status.state["scores"]) == (False, "missing")
    night(warehouse, FEB, seed=1)
    assert table(warehouse, "batches").query("is_complete").batch_date.tolist() == [FEB]
    assert night(warehouse, JAN).score.scores == 600
    assert pipelines.batch_status(TASK, warehouse, JAN).is_complete


def logged_statistics(warehouse):
    """The columns whose least value is anywhere in the log of `records`."""
    logs = warehouse.glob("loans/records/_delta_log/*.json")
    actions = [json.loads(line) for log in logs for line in log.read_text().splitlines()]
    statistics = (json.loads(action["add"]["stats"]) for action in actions if "add" in action)
    return {name for of_file in statistics for name in of_file["minValues"]}


def test_the_log_has_statistics_to_skip_files_by_but_none_of_a_person(sql, warehouse):
    numbers = {"source_row", "label", "amount", "income", "branch", "opened"}
    assert logged_statistics(warehouse) == numbers
    conditions = f"amount = {book().amount.max()}D", "opened >= '2025-06-30 12:00:00.000007'"
    counts = [sql(f"SELECT count(id) FROM {{records}} WHERE {where}")[0][0] for where in conditions]
    assert counts == [1, 600]
    sql("DELETE FROM {records} WHERE source_row = 1")
    assert logged_statistics(warehouse) == numbers
