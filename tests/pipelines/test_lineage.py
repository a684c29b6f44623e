"""Explaining a decision, and keeping or erasing what it rests on."""

import hashlib
import shutil

import pytest
from deltalake import DeltaTable
from pyarrow import parquet
from tables import FEB, JAN, LOANS, ingested, loans, saved, table, task_of

from nightscore.pipelines import (
    IngestOptions,
    InputError,
    NightscoreError,
    erase_person,
    explain_decision,
    maintain_tables,
    run_night,
)

TASK = task_of(LOANS, "mitigation={name: equalized_odds, group_at_decision: true}")


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """January was trained on and then replaced twice; February has the same accounts."""
    folder = tmp_path_factory.mktemp("lineage")
    for seed, day in enumerate([JAN, JAN, JAN, FEB]):
        path = saved(loans(900, seed), folder / f"{seed}.csv")
        run_night(TASK, [path], folder / "warehouse", IngestOptions(day, replace=True))
    return folder


@pytest.fixture
def warehouse(nights, tmp_path):
    return shutil.copytree(nights / "warehouse", tmp_path / "warehouse")


def test_a_decision_is_recomputed_and_traced(nights, warehouse):
    scores = table(warehouse, "scores", order=["id"]).query("batch_date == @FEB")
    for stored in scores.groupby("flag").head(4).itertuples():
        found = explain_decision(TASK, [f" {stored.id} "], warehouse, FEB)
        assert (found.score["probability"], len(found.contributions)) == (stored.probability, 4)
        assert bool(found.reasons) == stored.flag
    assert found.input["sha256"] == hashlib.sha256((nights / "3.csv").read_bytes()).hexdigest()
    assert found.input["source_row"] == stored.id - 2**53 + 1
    assert {found.training["run_id"], stored.run_id, stored.ingest_id} < {
        *table(warehouse, "runs").run_id
    }
    for key, message in (
        (stored.id, "Choose one with --date"),
        (5, "no score"),
        ("' OR '1", "no value of id"),
    ):
        with pytest.raises(InputError, match=message):
            explain_decision(TASK, [str(key)], warehouse)
    DeltaTable(warehouse / "loans" / "scores").update({"probability": "probability / 2"})
    with pytest.raises(NightscoreError, match="One of them was altered"):
        explain_decision(TASK, [str(stored.id)], warehouse, FEB)


def stored_amounts(warehouse):
    files = (warehouse / "loans" / "records").glob("batch_date=*/*/*.parquet")
    return {round(sum(parquet.read_table(file)["amount"].to_pylist())) for file in files}


def test_maintenance_keeps_the_present_and_what_was_trained_on(warehouse):
    totals = [round(loans(900, seed).amount.sum()) for seed in range(4)]
    before = table(warehouse, "audits", order=["batch_date", "subject", "group_name", "metric"])
    assert not sum(done.deleted_files for done in maintain_tables(TASK, warehouse))
    assert stored_amounts(warehouse) == {*totals}
    done = {own.table: own for own in maintain_tables(TASK, warehouse, keep_days=0)}
    assert stored_amounts(warehouse) == {totals[0], *totals[2:]}
    assert done["runs"].files_after < done["runs"].deleted_files
    assert before.equals(
        table(warehouse, "audits", order=["batch_date", "subject", "group_name", "metric"])
    )
    version = int(table(warehouse, "models").records_version[0])
    then = DeltaTable(warehouse / "loans" / "records", version=version).to_pandas()
    assert round(then.amount.sum()) == totals[0]


def test_a_person_is_erased_by_their_key(warehouse):
    person = 2**53 + 7
    erase_person(TASK, {"id": person}, warehouse)
    files = [f for f in warehouse.rglob("*.parquet") if "id" in parquet.read_schema(f).names]
    kept = {
        id for file in files for id in parquet.read_table(file, columns=["id"])["id"].to_pylist()
    }
    assert (person in kept, len(kept)) == (False, 899)
    path = saved(loans(900, 3), warehouse.parent / "3.csv")
    assert run_night(TASK, [path], warehouse, IngestOptions(FEB)).score.scores == 899


def test_a_decision_is_explained_after_its_records_were_cleaned_again(warehouse):
    stored = table(warehouse, "scores").query("batch_date == @FEB and flag == 1").iloc[0]
    before = explain_decision(TASK, [str(stored.id)], warehouse, FEB)
    corrected = task_of(LOANS, "columns.purpose.recode={car: debt, home: debt}")
    ingested(corrected, loans(900, 3), warehouse, FEB, replace=True)
    assert explain_decision(corrected, [str(stored.id)], warehouse, FEB) == before
    maintain_tables(corrected, warehouse, keep_days=0)
    with pytest.raises(InputError, match="its old version is gone"):
        explain_decision(corrected, [str(stored.id)], warehouse, FEB)
