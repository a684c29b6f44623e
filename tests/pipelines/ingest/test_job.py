import json
from datetime import UTC, date, datetime
from unittest.mock import patch

import pandas as pd
import polars
import pytest
from deltalake import DeltaTable, write_deltalake
from tables import FEB, JAN, MAR, fingerprint, ingested, saved, table, task_of

from nightscore.pipelines import IngestOptions, InputError, ingest_files, score_batch
from nightscore.pipelines.ingest import job
from nightscore.pipelines.ingest.staged import stage_files

TASK = """
label: bad
key: id
time: at
source: {max_rejected: 0.8}
columns:
  id: text
  at: timestamp
  pay: {from: PAY_0, missing: -9, max: 100}
  age: {type: integer, bands: [26, 62]}
  half: {sql: pay / 2}
"""


def rows(*ids, at="2026-01-05 10:00"):
    return "id,at,PAY_0,age,bad\n" + "".join(f"{id},{at},4,30,0\n" for id in ids)


def stored_ids(warehouse):
    records = table(warehouse, "records", order=["batch_date", "id"])
    return list(zip(records.batch_date, records.id, strict=True))


def test_rows_read_are_records_plus_rejects(warehouse):
    content = """id,at,PAY_0,age,bad,extra
01,2026-01-05T01:00+02:00,-9,25,1,x
02,2026-01-05,101,26,0,x

03,2026-01-05,8,61,,x
,2026-01-05,8,61,0,x
01,2026-01-05,8,62,0,x
04,2026-01-05
05,2026-01-05,8,62,maybe,x
06,2026-01-05,3,62,0,x
"""
    summary = ingested(task_of(TASK), content, warehouse)
    assert (summary.rows_read, summary.records, summary.rejects) == (8, 3, 5)
    assert [(c.column, c.change, c.cells) for c in summary.changes] == [
        ("pay", '"-9" read as missing', 1)
    ]
    assert summary.notes == ["Not in the task, so not stored: extra."]
    records = table(warehouse, "records", order=["id"]).fillna(-1)
    assert records[["id", "source_row", "half", "age_band", "label"]].values.tolist() == [
        ["01", 1, -1, "under 26", 1],
        ["03", 3, 4, "26 to 61", -1],
        ["06", 8, 1.5, "62 and over", 0],
    ]
    assert records["at"][0] == datetime(2026, 1, 4, 23, tzinfo=UTC)
    rejects = table(warehouse, "rejects", order=["source_row"])
    assert rejects[["source_row", "column_name", "reason", "value"]].values.tolist() == [
        [2, "pay", "above 100", "101"],
        [4, "id", "empty, but required", None],
        [5, "id", "an earlier row's key", "01"],
        [6, None, "2 cells where the header has 6", None],
        [7, "label", "not one of 1, true, yes, 0, false, no", "maybe"],
    ]
    declared = {"id": "02", "at": "2026-01-05", "pay": "101", "age": "26", "label": "0"}
    assert (json.loads(rejects.raw[0]), rejects.raw[3]) == (declared, "99,9999-99-99")


def test_a_date_that_is_taken(warehouse):
    task = task_of(TASK)
    ingested(task, rows("a", "b", ""), warehouse)
    assert ingested(task, rows("a", "b", ""), warehouse, name="renamed.csv").ingest_id is None
    before = fingerprint(warehouse)
    with pytest.raises(InputError, match=r"--replace .* --append"):
        ingested(task, rows("c"), warehouse)
    with pytest.raises(InputError, match=r"same content as 2026-01-01\.csv .* --allow-repeat"):
        ingested(task, rows("a", "b", ""), warehouse, FEB)
    assert fingerprint(warehouse) == before

    ingested(task, rows("a", "b", ""), warehouse, FEB, allow_repeat=True)
    appended = ingested(task, rows("b", "c"), warehouse, append=True)
    assert (appended.records, appended.faults[0].source_file) == (1, "2026-01-01.csv (2)")
    assert ingested(task, rows("b", "c"), warehouse, append=True).ingest_id is None
    assert stored_ids(warehouse) == [(JAN, "a"), (JAN, "b"), (JAN, "c"), (FEB, "a"), (FEB, "b")]

    ingested(task, rows("d"), warehouse, replace=True)
    assert stored_ids(warehouse) == [(JAN, "d"), (FEB, "a"), (FEB, "b")]
    assert table(warehouse, "rejects").batch_date.tolist() == [FEB]


@pytest.mark.parametrize(
    ("content", "override", "message"),
    [
        (rows(), "kind=default", "empty, with a header but no rows"),
        (
            rows(*range(98), "", ""),
            "source.max_rejected=0.01",
            r"2 of 100 rows(.|\n)*2 with id: empty",
        ),
        (rows(*range(98), 1, 2), "source.max_rejected=0.01", "2 with id: an earlier row's key"),
        (rows(1), "columns.half.sql=pay / 0", "columns.half fails on some row: Division by zero"),
        (
            rows(1),
            "columns.half.sql=ln(pay) / 0",
            "columns.half fails on some row: Division by zero",
        ),
        (rows(1), "columns.half.sql=ln(pya)", "columns.half: .*`pya` cannot be resolved"),
        (rows(1), "columns.half.sql=year(current_date)", "depends on more than its own row"),
        (rows(1), "columns.half.sql=length(current_user)", "depends on more than its own row"),
        (rows(1), "columns.half.sql=unix_timestamp()", "depends on more than its own row"),
        (rows(1), "columns.half.sql=(SELECT 1)", "depends on more than its own row"),
        (rows(1), "columns.half.sql=pya", "columns.half: .*`pya` cannot be resolved"),
        (rows(1), "columns.half.sql=label", "`label` cannot be resolved"),
        (rows(1), "columns.half.sql=rand()", "depends on more than its own row"),
        (rows(1), "columns.half.sql=year(now())", "depends on more than its own row"),
        (rows(1), "columns.half.sql=max(pay)", "depends on more than its own row"),
        (rows(1), "columns.half.sql=avg(pay) over ()", "depends on more than its own row"),
        (rows(1), "columns.half.sql=explode(array(1, 2))", "columns.half"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_refused_batch_stores_nothing(content, override, message, warehouse):
    with pytest.raises(InputError, match=message):
        ingested(task_of(TASK, override), content, warehouse)
    assert fingerprint(warehouse) == {}


def test_a_columns_type_can_change_only_with_every_batch(warehouse):
    ingested(task_of(TASK), rows("a"), warehouse)
    changed = task_of(TASK, "columns.pay.type=integer")
    with pytest.raises(InputError, match="other batches hold it as double"):
        ingested(changed, rows("b"), warehouse, FEB)
    assert "--replace cleans" in ingested(changed, rows("a"), warehouse).notes[0]
    ingested(changed, rows("a"), warehouse, replace=True)
    assert table(warehouse, "records").pay.dtype == "int64"


def test_an_ingest_that_died_is_not_used_and_the_next_finishes_it(warehouse):
    task = task_of(TASK)
    crash = patch(
        "nightscore.pipelines.ingest.commit.commit_rejects", side_effect=OSError("no room")
    )
    with crash, pytest.raises(OSError, match="no room"):
        ingested(task, rows("a", ""), warehouse)
    with pytest.raises(InputError, match="did not finish"):
        score_batch(task, warehouse)
    assert ingested(task, rows("a", ""), warehouse).rejects == 1
    assert stored_ids(warehouse) == [(JAN, "a")]
    assert table(warehouse, "runs", order=["started_at"]).status.tolist() == ["failed", "succeeded"]


def test_history_is_split_by_month(warehouse, tmp_path):
    more = "a,2026-03-31T23:30-01:00,4,30,0\na,2026-01-31,4,30,0\n"
    more += "b,2026-03-01,4,30,0\nc,never,4,30,0\n"
    path = saved(rows("a") + more, tmp_path / "history.csv")
    monthly = IngestOptions(by_time="month")
    summary = ingest_files(task_of(TASK), [path], warehouse, monthly)
    april = date(2026, 4, 1)
    assert summary.batch_dates == [JAN, MAR, april]
    assert stored_ids(warehouse) == [(JAN, "a"), (MAR, "b"), (april, "a")]
    assert sorted(table(warehouse, "rejects").source_row) == [3, 5]
    assert ingest_files(task_of(TASK), [path], warehouse, monthly).ingest_id is None


def test_one_file_in_many_pieces_keeps_its_row_numbers(tmp_path):
    count, warehouse = 300_000, tmp_path / "an {odd} `place`*%20"
    lines = "".join(f'{n},"two\nlines, {"x" * 60}",0\n' for n in range(1, count + 1))
    task = task_of("{label: bad, columns: {n: integer, note: text}}")
    with patch("nightscore.pipelines.ingest.splitting.MOST_SPLIT_BYTES", 2**20):
        ingested(task, "n,note,bad\n" + lines, warehouse)
    records = table(warehouse, "records")
    assert len(records) == count
    assert (records.n == records.source_row).all()


def test_a_delta_table_is_read_without_its_deleted_rows(spark, warehouse, tmp_path):
    source = str(tmp_path / "source")
    frame = pd.DataFrame({"id": list("abc"), "PAY_0": 1.5, "age": [20, 30, 30], "bad": True})
    frame = spark.createDataFrame(frame).selectExpr("*", "timestamp'2026-01-05' AS at").coalesce(1)
    writer = frame.write.format("delta").partitionBy("age")
    writer.option("delta.enableDeletionVectors", "true").save(source)
    spark.sql(f"DELETE FROM delta.`{source}` WHERE id = 'b'")
    ingest_files(task_of(TASK), [source], warehouse)
    records = table(warehouse, "records", order=["id"])
    assert records[["id", "age", "label"]].values.tolist() == [["a", 20, 1], ["c", 30, 1]]
    assert sorted(records.source_row) == [1, 2]
    assert ingest_files(task_of(TASK), [source], warehouse).ingest_id is None


def test_labels_in_a_second_file_go_by_position(warehouse, tmp_path):
    task = task_of(TASK, "label.files='*.labels'")
    content = rows("a", "", "c").replace(",bad", "").replace(",0\n", "\n")
    saved("1\n0\n", tmp_path / "q1_bad.labels")
    with pytest.raises(InputError, match=r"3 rows, but q1_bad\.labels has 2 labels"):
        ingested(task, content, warehouse, name="q1.csv")
    saved("0\n0\n1\n", tmp_path / "q1_bad.labels")
    ingested(task, content, warehouse, name="q1.csv")
    assert table(warehouse, "records", order=["id"]).label.tolist() == [0, 1]


def test_files_committed_as_staged_equal_those_that_are_rewritten(spark, tmp_path):
    plain = task_of(TASK, "columns.half={optional: true}", "columns.age=integer")
    derived = task_of(TASK, "columns.half.sql=ln(-abs(pay))", "columns.age=integer")
    stored = []
    for task, name in (plain, "staged"), (derived, "rewritten"):  # since `ln` is left to Spark
        warehouse = tmp_path / name
        ingested(task, rows("a", "b"), warehouse)
        ingested(task, rows("c", "", at="1500-03-01"), warehouse, FEB)
        ingested(task, rows("d"), warehouse, append=True)
        ingested(task, rows("e", at="1500-03-01"), warehouse, FEB, replace=True)
        path = warehouse / "loans" / "records"
        assert sorted(polars.read_delta(str(path))["id"]) == ["a", "b", "d", "e"]
        stored.append(
            spark.read.format("delta").load(str(path)).drop("ingest_id").sort("id").toArrow()
        )
    assert stored[0].to_pylist() == stored[1].to_pylist()


def test_a_partition_of_a_delta_table_is_read_through_its_log(warehouse, tmp_path):
    def day(name, *ids):
        return pd.DataFrame({"id": ids, "at": "2026-01-05", "PAY_0": 1, "age": 30, "day": name})

    write_deltalake(source := tmp_path / "source", day(JAN, "a", "b"), partition_by="day")
    DeltaTable(source).delete()
    write_deltalake(
        source, pd.concat([day(JAN, "c"), day(FEB, "d")], ignore_index=True), mode="append"
    )
    with pytest.raises(InputError, match="one file of a Delta table"):
        ingest_files(task_of(TASK), [source / "day=2026-01-01" / "*.parquet"], warehouse)
    ingest_files(task_of(TASK), [source / "day={date}"], warehouse, IngestOptions(JAN))
    assert stored_ids(warehouse) == [(JAN, "c")]


def test_a_file_that_grows_is_refused_and_one_cut_short_is_remarked_on(warehouse, tmp_path):
    def grow_then_stage(*arguments):
        with (tmp_path / "a.csv").open("a") as file:
            file.write("b,2026-01-05,4,30,0\n")
        return stage_files(*arguments)

    with (
        patch.object(job, "stage_files", grow_then_stage),
        pytest.raises(InputError, match="changed while"),
    ):
        ingested(task_of(TASK), rows("a"), warehouse, name="a.csv")
    assert fingerprint(warehouse) == {}
    assert "no line end" in ingested(task_of(TASK), rows("a")[:-2], warehouse).notes[0]


def test_a_straggler_does_not_replace_its_whole_day(warehouse):
    task, daily = task_of(TASK), {"day": None, "by_time": "day"}
    ingested(task, rows(*"abcde"), warehouse, **daily)
    next_day = rows("f") + "g,2026-01-06,4,30,0\n"
    with pytest.raises(InputError, match="2026-01-05 has 5 records, which would give way to 1"):
        ingested(task, next_day, warehouse, replace=True, **daily)
    assert ingested(task, rows(*"abcd"), warehouse, replace=True, **daily).replaced == 5
    assert ingested(task, next_day, warehouse, append=True, **daily).records == 2


def test_with_no_key_rows_that_are_sent_again_are_not_doubled(warehouse, tmp_path):
    task = task_of(TASK, "key=")
    ingested(task, rows(*range(20)), warehouse, name="half.csv")
    with pytest.raises(InputError, match=r"start with all 20 that are stored from half\.csv"):
        ingested(task, rows(*range(40)), warehouse, name="whole.csv", append=True)
    with pytest.raises(InputError, match="10 of the new rows are stored already"):
        ingested(task, rows(*range(10, 40)), warehouse, append=True)
    with pytest.raises(InputError, match=r"whole\.csv starts with the rows of half\.csv"):
        ingest_files(task, [tmp_path / "half.csv", tmp_path / "whole.csv"], tmp_path / "new")
    assert ingested(task, rows(*range(19, 40)), warehouse, append=True).records == 21


def test_a_derived_label_and_the_columns_that_it_is_made_from(warehouse):
    derived = "columns.bad={type: integer, sql: 'if(pay >= 3, 1, 0)'}", "columns.age=integer"
    task = task_of(TASK, *derived)
    assert task.feature_names == ("age",)
    ingested(task, "id,at,PAY_0,age\na,2026-01-05,4,30\nb,2026-01-05,2,30\n", warehouse)
    tonight = ingested(task, "id,at,age\nc,2026-02-05,30\n", warehouse, FEB)
    assert tonight.notes == ['No column "pay", so no labels, in 2026-02-01.csv.']
    assert table(warehouse, "records", order=["id"]).label.fillna(-1).tolist() == [1, 0, -1]
    with pytest.raises(InputError, match='gives "4", which is none of'):
        ingested(task_of(TASK, *derived, "columns.bad.sql=pay"), rows("d"), warehouse, MAR)
