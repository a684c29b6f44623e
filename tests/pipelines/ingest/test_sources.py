"""Tables, queries and DataFrames as input."""

import shutil
from datetime import UTC, date, datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from hypothesis import given
from hypothesis import strategies as st
from lake import KEY, Lake, card, everything_in, night, payments
from tables import fingerprint, loans, saved, table, task_of

from nightscore.pipelines import (
    IngestOptions,
    InputError,
    Roles,
    draft_task,
    ingest_files,
    ingest_night,
    load_task,
)
from nightscore.pipelines.ingest import staged
from nightscore.udfs.reading.parquet import rows_of
from nightscore.udfs.reading.tables import content_hash

COLUMNS = ["id", "time", "card", "shop", "amount", "sex", "card_count_2d"]


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("NIGHTSCORE_TOKEN_KEY", KEY)


def taken(task, warehouse, number, paths=None):
    return ingest_night(task, paths, warehouse, IngestOptions(night(number)))


def records(warehouse):
    return table(warehouse, "records", "cards", ["id"])


SPELLINGS = {
    "date": lambda paid: paid.day,
    "text": lambda paid: paid.day.astype(str),
    "number": lambda paid: paid.day.map(lambda day: int(f"{day:%Y%m%d}")),
    "time": lambda paid: paid.time,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("layout", ["partitioned", "appended", "one file"])
def test_a_night_reads_only_its_own_date(spelling, layout, tmp_path, warehouse):
    lake = Lake.of(tmp_path, 1)
    shutil.rmtree(tmp_path / "payments")
    nights = [paid.assign(day=SPELLINGS[spelling](paid)) for paid in map(payments, (1, 2, 3))]
    partition_by = "day" if layout == "partitioned" and spelling != "time" else None
    for paid in [pd.concat(nights)] if layout == "one file" else nights:
        lake.add("payments", paid, partition_by=partition_by)
    if layout != "one file":
        for file in (tmp_path / "payments").rglob("*.parquet"):
            if pd.read_parquet(file, columns=["id"], partitioning=None).id[0] != nights[1].id[0]:
                file.unlink()
    taken(lake.task("source.date_column=DAY"), warehouse, 2)
    stored = records(warehouse)
    pd.testing.assert_frame_equal(
        stored[["id", "time", "amount"]], nights[1][["id", "time", "amount"]]
    )
    assert stored.source_row.tolist() == list(range(1, 121))
    logged = table(warehouse, "ingests", "cards").query("content == 'records'")
    assert logged.table_version.tolist() == [DeltaTable(tmp_path / "payments").version()]


def test_compaction_and_other_dates_rows_change_no_date(tmp_path, warehouse):
    lake = Lake.of(tmp_path, 2, partition_by=None)
    for number in 1, 2:
        taken(lake.task(), warehouse, number)
    lake.add("payments", payments(3))
    DeltaTable(tmp_path / "payments").optimize.z_order(["amount"])
    assert taken(lake.task(), warehouse, 3).earlier == []
    DeltaTable(tmp_path / "payments").delete(f"id = {payments(1).id[0]} OR day = '{night(2)}'")
    summary = taken(lake.task(), warehouse, 3)
    assert (summary.ingest_id, [earlier.records for earlier in summary.earlier]) == (None, [119])
    assert f"no longer has rows for {night(2)}" in summary.notes[0]
    assert (len(records(warehouse)), (warehouse / "cards" / "scores").exists()) == (359, False)


CELLS = st.lists(st.tuples(*[st.sampled_from([None, 1, 2])] * 2), min_size=1, max_size=4)


@given(CELLS, CELLS)
def test_equal_hashes_mean_the_same_rows_in_any_order(one, other):
    def hashed(rows):
        columns = [pa.array(column, pa.int64()) for column in zip(*rows, strict=True)]
        return content_hash(rows_of(pa.record_batch(columns, ["a", "b"]), [0, 1]), [0, 1])

    assert hashed(one) == sum(hashed([row]) for row in reversed(one)) % 2**64
    assert (hashed(one) == hashed(other)) == (sorted(map(str, one)) == sorted(map(str, other)))


def test_bad_sources_are_refused_and_nothing_is_lost(tmp_path, warehouse):
    lake = Lake.of(tmp_path, 3)
    taken(lake.task(), warehouse, 1)
    lake.add("payments", payments(1, rows=5, first=500))
    lake.add("narrow", payments(2).drop(columns="shop"))
    next((tmp_path / "payments" / f"day={night(3)}").glob("*.parquet")).unlink()
    before = fingerprint(warehouse)
    for number, setting, message in (
        (
            2,
            f"source.table={tmp_path}/paymnts",
            'no such file or folder. The nearest is "payments"',
        ),
        (2, f"label.table={tmp_path}/none", "no such file"),
        (2, f"source.table={lake.task_file}", "is no Delta table"),
        (2, f"source.table={tmp_path}/narrow", 'column "shop" is missing'),
        (2, "source.date_column=dya", 'has no column "dya"'),
        (3, "report=true", "was vacuumed"),
        (4, "source.late_days=5", f"has no rows for {night(4)}"),
        (2, "source.date_column=", "late_days needs a date_column"),
        (2, "source.table=", "Give the files to read"),
    ):
        with pytest.raises(InputError, match=message):
            taken(lake.task(setting), warehouse, number)
    assert fingerprint(warehouse) == before
    with pytest.raises(InputError, match=r"Name in label\.known_on"):
        taken(lake.task("label.known_on="), warehouse, 2)


def test_a_growing_table_is_refused_as_a_plain_path(tmp_path, warehouse):
    lake = Lake.of(tmp_path, 1)
    taken(lake.task(), warehouse, 1, [tmp_path / "payments"])
    lake.add("payments", payments(2))
    with pytest.raises(InputError, match=rf"stored under {night(1)}\. .* set source\.table"):
        taken(lake.task(), warehouse, 2, [tmp_path / "payments"])
    lake.add("payments", payments(2), mode="overwrite")
    assert taken(lake.task(), warehouse, 2, [tmp_path / "payments"]).records == 120


@pytest.mark.parametrize("order", [1, -1])
def test_a_days_outcomes_are_ordered_by_their_time(order, tmp_path, warehouse):
    lake, ids = Lake.of(tmp_path, 1), payments(1).id[[0, 0, 1, 1, 2, 2]]
    hours = pd.to_timedelta([9, 15, 15, 9, 9, 9], "h")
    reported = (pd.Timestamp(night(1), tz="UTC") + hours).as_unit("us")
    lake.add("timed", pd.DataFrame({"id": ids, "fraud": [1, 0] * 3, "reported": reported})[::order])
    taken(lake.task(f"label.table={tmp_path}/timed"), warehouse, 1)
    labels = table(warehouse, "labels", "cards", ["sequence"])
    assert labels.groupby("id").label.last().tolist() == [0, 1, 0]


def test_every_kind_of_source_gives_a_files_rows(engine, spark, tmp_path, monkeypatch):
    lake = Lake.of(tmp_path, 2)
    lake.add("payments", payments(2, rows=1, first=500).assign(amount=-1.0))
    paid = pd.concat([payments(2), payments(2, rows=1, first=500).assign(amount=-1.0)])
    taken(lake.task(), tmp_path / "file", 2, [saved(paid, tmp_path / "paid.csv")])
    frame = spark.read.format("delta").load(str(tmp_path / "payments"))
    frame.drop("shop").createOrReplaceTempView("paid")
    frame.select("id", "shop").createOrReplaceTempView("shops")
    spark.sql(f"CREATE TABLE payments USING delta LOCATION '{tmp_path}/payments'")
    frame.createOrReplaceTempView("all_payments")
    query = "SELECT p.*, s.shop FROM paid p JOIN shops s USING (id) WHERE day = :date;"
    sources = {
        "catalog": (["source.table=default.payments"], None),
        "view": (["source.table=all_payments"], None),
        "query": (["source.table=", "source.date_column=", f'source.query="{query}"'], None),
        "spark": ([], frame.where(frame.day == night(2)).repartition(3)),
        "pandas": ([], paid),
    }
    run_tasks = staged._run_tasks

    def leaving_no_number(run, *more):
        results = run_tasks(run, *more)
        assert card(0)[:12] not in everything_in(tmp_path / run.store.folder.parent.name)
        return results

    monkeypatch.setattr(staged, "_run_tasks", leaving_no_number)
    try:
        for name, (settings, rows) in sources.items():
            task = lake.task("label.table=", *settings)
            summary = taken(task, tmp_path / name, 2, rows)
            stored, rejects = records(tmp_path / name), table(tmp_path / name, "rejects", "cards")
            pd.testing.assert_frame_equal(
                stored[COLUMNS], records(tmp_path / "file")[COLUMNS], check_exact=True
            )
            assert sorted([*stored.source_row, summary.faults[0].source_row]) == [*range(1, 122)]
            assert rejects.source_row.tolist() == [summary.faults[0].source_row]
            assert taken(task, tmp_path / name, 2, rows).ingest_id is None
    finally:
        spark.sql("DROP TABLE payments")
    assert table(tmp_path / "catalog", "ingests", "cards").table_version.tolist() == [1]


def test_bad_queries_are_refused(spark, tmp_path, warehouse):
    lake = Lake.of(tmp_path, 1)
    path = f"delta.`{tmp_path}/payments`"
    DeltaTable(tmp_path / "payments").update({"amount": "1.0"})
    DeltaTable(tmp_path / "payments").vacuum(0, dry_run=False, enforce_retention_duration=False)
    for query, message in {
        "SELECT * FROM lake.none": "cannot be found",
        f"DELETE FROM {path}": "source.query cannot be read",
        f"SELECT * FROM {path} VERSION AS OF 0": "was vacuumed",
        f"SELECT * FROM {path} WHERE false": "has no rows for",
    }.items():
        with pytest.raises(InputError, match=message):
            taken(lake.task("source.table=", f"source.query='{query}'"), warehouse, 1)
    assert DeltaTable(tmp_path / "payments").count() == 120


def test_typed_values_stay_exact(spark, warehouse):
    task = task_of("key: id\ncolumns: {id: integer, a: number, b: number, t: timestamp, d: date}")
    at = datetime(2026, 3, 29, 1, 30, 0, 999_999, UTC)
    row = 2**63 - 1, 0.1 + 0.2, Decimal("1234.567"), at, date(1899, 1, 2)
    frame = spark.createDataFrame([row], "id long, a double, b decimal(9, 3), t timestamp, d date")
    spark.conf.set("spark.sql.session.timeZone", "Asia/Kathmandu")
    try:
        ingest_files(task, frame, warehouse)
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")
    stored = table(warehouse, "records")[["id", "a", "b", "t", "d"]]
    assert next(stored.itertuples(index=False, name=None)) == (*row[:2], 1234.567, *row[3:])


def test_init_takes_a_table_with_no_label(spark, tmp_path, warehouse):
    Lake.of(tmp_path, 2)
    spark.read.format("delta").load(str(tmp_path / "payments")).createOrReplaceGlobalTempView(
        "paid"
    )
    for name, column in {tmp_path / "payments": "day", "global_temp.paid": "time"}.items():
        draft = draft_task(
            name, Roles("fraud", key=["id"], time="time"), tmp_path / "cards.yaml", force=True
        )
        task = load_task(draft.file)
        assert (task.source.table, task.source.date_column, task.kind) == (
            str(name),
            column,
            "fraud",
        )
        taken(task, warehouse, 2)
        assert records(warehouse).id.astype(int).tolist() == payments(2).id.tolist()
    write_deltalake(tmp_path / "loans", loans())
    assert "amount" in draft_task(tmp_path / "loans", Roles(), tmp_path / "loans.yaml").features
    with pytest.raises(InputError, match='The nearest is "defaulted"'):
        draft_task(tmp_path / "loans", Roles("defalted"), tmp_path / "other.yaml")


@pytest.mark.parametrize("layout", ["", "PARTITIONED BY (day)"])
def test_a_renamed_date_column_and_a_deletion_vector(layout, spark, tmp_path, warehouse):
    lake, path = Lake.of(tmp_path, 1), f"delta.`{tmp_path}/mapped`"
    features = "delta.columnMapping.mode = 'name', delta.enableDeletionVectors = true"
    spark.sql(
        f"CREATE TABLE {path} USING delta {layout} TBLPROPERTIES ({features}) AS "
        f"SELECT * FROM delta.`{tmp_path}/payments`"
    )
    (of_first_night,) = (tmp_path / "mapped").rglob("*.parquet")
    spark.createDataFrame(payments(2)).write.format("delta").mode("append").save(
        f"{tmp_path}/mapped"
    )
    spark.sql(f"ALTER TABLE {path} RENAME COLUMN day TO booked")
    task = lake.task(f"source={{table: {tmp_path}/mapped, date_column: booked}}")
    taken(task, warehouse, 2)
    spark.sql(f"DELETE FROM {path} WHERE id = {payments(2).id[0]}")
    of_first_night.unlink()
    assert taken(task, warehouse, 2).replaced == 120
    assert records(warehouse).id.tolist() == payments(2).id[1:].tolist()
