import shutil

import pytest
from deltalake import DeltaTable
from lake import everything_in
from tables import (
    FEB,
    JAN,
    LOANS,
    MAR,
    assert_equal_tables,
    fingerprint,
    ingested,
    loans,
    saved,
    table,
    task_of,
)
from typer.testing import CliRunner

from nightscore import pipelines
from nightscore.jobs.cli import app
from nightscore.pipelines import IngestOptions, InputError, erase_person
from nightscore.pipelines.records.batches import today
from nightscore.pipelines.warehouse.store import Store

TEXT = LOANS.replace(
    "key: id", "key: id\nentity: holder\nqueue: {entity: branch, quiet_days: 0}"
).replace("  income:", "  holder: text\n  income:")
TASKS = {"keyed": task_of(TEXT), "keyless": task_of(TEXT, "key=", "features.exclude=id")}
PERSON = "Zoë O'Neil-7"


def book(seed):
    """Their loans lead the queue, and one more of their rows is a reject."""
    frame = loans(600, seed).astype({"amount": object})
    frame["holder"] = [f"Zoë O'Neil-{n % 100}" for n in range(600)]
    frame.loc[frame.holder == PERSON, ["amount", "income"]] = 987_654 + seed / 8, 1
    frame.loc[[107, 170], "amount"] = "a lot"
    return frame


@pytest.fixture(scope="module", params=TASKS)
def nights(request, tmp_path_factory):
    """January was trained on and then replaced. February has late labels."""
    folder, task = tmp_path_factory.mktemp("erase"), TASKS[request.param]
    for seed, day in enumerate([JAN, JAN, FEB]):
        path = saved(book(seed), folder / f"{seed}.csv")
        pipelines.run_night(task, [path], folder / "w", IngestOptions(day, replace=True))
    feed = table(folder / "w", "records").query("batch_date == @FEB").assign(defaulted=1)
    feed = saved(feed[["batch_date", *task.record_key, "defaulted"]], folder / "feed.csv")
    pipelines.ingest_labels(task, [feed], folder / "w", IngestOptions(MAR))
    return task, folder / "w"


@pytest.fixture
def task(nights):
    return nights[0]


@pytest.fixture
def warehouse(nights, tmp_path):
    return shutil.copytree(nights[1], tmp_path / "warehouse")


def test_a_person_goes_from_everywhere_and_does_not_come_back(task, warehouse):
    before = fingerprint(warehouse)
    planned = erase_person(task, {"Holder": f" {PERSON} "}, warehouse, dry_run=True)
    assert fingerprint(warehouse) == before
    assert "987654." in everything_in(warehouse)
    erased = erase_person(task, {"holder": PERSON}, warehouse)
    large = {"records": 10, "rejects": 2, "labels": 5, "scores": 10, "score_history": 5}
    assert (
        planned.removed
        == erased.removed
        == large | {n: erased.removed[n] for n in ("queue", "cases")}
    )
    left = everything_in(warehouse)
    traces = [f'{PERSON}"', f"{PERSON},", "987654.", "987,654", str(2**53 + 7), str(2**53 + 107)]
    assert not [trace for trace in traces if trace in left]
    assert (len(table(warehouse, "records")), len(table(warehouse, "rejects"))) == (1186, 2)
    assert pipelines.batch_status(task, warehouse, JAN).is_complete
    key = [str(2**53 + 8)] if task.key else ["2.csv", "9"]
    assert pipelines.explain_decision(task, key, warehouse, FEB).input["source_row"] == 9
    pipelines.maintain_tables(task, warehouse)

    broken = book(3).to_csv(index=False) + f"1,{PERSON}\n"
    summary = ingested(task, broken, warehouse, MAR)
    assert {fault.reason: fault.rows for fault in summary.faults}["erased"] == 6
    left = everything_in(warehouse)
    assert not [trace for trace in (*traces, f"{PERSON}\\n", f"1,{PERSON}") if trace in left]
    (warehouse / "loans" / "_erasure.key").unlink()
    with pytest.raises(InputError, match="would be stored again"):
        ingested(task, book(4), warehouse, MAR, replace=True)


@pytest.mark.slow
def test_an_erasure_that_dies_at_any_write_is_finished_by_the_next(
    task, warehouse, tmp_path, monkeypatch
):
    whole, writable, calls = shutil.copytree(warehouse, tmp_path / "whole"), Store.writable, []
    monkeypatch.setattr(Store, "writable", lambda *given: calls.append(0) or writable(*given))
    erase_person(task, {"holder": PERSON}, whole)
    for survived in range(1, len(calls), 3) if task.key else [6]:
        killed, calls = shutil.copytree(warehouse, tmp_path / str(survived)), []

        def dying(*given, survived=survived, calls=calls):
            calls.append(0)
            if len(calls) > survived:
                raise SystemExit
            return writable(*given)

        monkeypatch.setattr(Store, "writable", dying)
        with pytest.raises(SystemExit):
            erase_person(task, {"holder": PERSON}, killed)
        monkeypatch.setattr(Store, "writable", writable)
        erase_person(task, {"holder": PERSON}, killed)
        assert "987654." not in everything_in(killed)
        assert table(killed, "erasures").erased_at.count() == 1
        assert_equal_tables(killed, whole)


@pytest.mark.slow
def test_rows_under_a_deletion_vector_go_too(spark, task, warehouse):
    records = f"delta.`{warehouse}/loans/records`"
    spark.sql(f"ALTER TABLE {records} SET TBLPROPERTIES (delta.enableDeletionVectors = true)")
    spark.sql(f"DELETE FROM {records} WHERE source_row IN (8, 9)")
    assert erase_person(task, {"holder": PERSON}, warehouse).removed["scores"] == 10
    assert "987654." not in everything_in(warehouse)
    assert spark.table(records).count() == 1184


def test_records_that_were_deleted_by_hand_still_lead_to_the_rest(task, warehouse):
    DeltaTable(warehouse / "loans" / "records").delete("holder LIKE '%Neil-7'")
    assert erase_person(task, {"holder": PERSON}, warehouse).removed["scores"] == 10
    assert not [trace for trace in ("987654.", "%Neil-7") if trace in everything_in(warehouse)]


def test_a_stranger_costs_no_old_version_and_mistakes_are_refused(task, warehouse, tmp_path):
    before = set(warehouse.rglob("*.parquet"))
    assert erase_person(task, {"holder": "nobody"}, warehouse).removed == {}
    assert before <= set(warehouse.rglob("*.parquet"))
    command = ["erase", str(saved(TEXT, tmp_path / "loans.yaml")), "--warehouse", str(warehouse)]
    for where, message in {
        "sex=male": "is no key, entity",
        "id=x": "no value of id",
        "id": "COLUMN=",
    }.items():
        result = CliRunner().invoke(app, [*command, "--where", where])
        assert (result.exit_code, message in result.stderr) == (2, True)
    ingested(task, book(5), warehouse, FEB, replace=True)
    with pytest.raises(InputError, match="Run `nightscore score --date 2026-02-01` first"):
        erase_person(task, {"holder": PERSON}, warehouse)


@pytest.mark.slow
def test_erasure_and_retention_on_s3(bucket, tmp_path):
    task, warehouse = TASKS["keyed"], "s3://inbox/w"
    for seed, day in enumerate([JAN, today()]):
        path = saved(book(seed), tmp_path / f"{seed}.csv")
        pipelines.run_night(task, [path], warehouse, IngestOptions(day))
    assert erase_person(task, {"holder": PERSON}, warehouse).removed["records"] == 10
    pipelines.maintain_tables(task_of(TEXT, "retention.days=5"), warehouse)
    left = pipelines.query_frame("SELECT batch_date, holder FROM loans.decisions", warehouse)
    assert (len(left), set(left.batch_date), PERSON in set(left.holder)) == (593, {today()}, False)
    files = bucket.objects.filter(Prefix="w/loans/records/batch_date=")
    assert len([file for file in files if file.size]) == 1
