from datetime import timedelta

import pyarrow as pa
import pytest
from deltalake import DeltaTable
from tables import FEB, JAN, table, task_of

from nightscore.pipelines import NightscoreError
from nightscore.pipelines.runs.run import new_workspace
from nightscore.pipelines.warehouse import commits
from nightscore.pipelines.warehouse.commits import Partitions
from nightscore.pipelines.warehouse.store import task_store
from nightscore.pipelines.warehouse.tables import RECORDS
from nightscore.udfs.writing import write_batches

NOTHING = Partitions({"ingest_id": ()})


def commit(warehouse, days, ingest, replacing, **row):
    rows = pa.RecordBatch.from_pylist(
        [{"batch_date": day, "ingest_id": ingest, **row} for day in days]
    )
    work = new_workspace(task_of(), task_store(task_of(), warehouse))
    files = write_batches(work.destination(RECORDS, rows.schema), [rows])
    work.commit(RECORDS, rows.schema, files, replacing)


def test_one_commit_replaces_partitions_and_adds_a_column(warehouse):
    commit(warehouse, [JAN, FEB], "a", NOTHING, x=1)
    commit(warehouse, [FEB], "b", NOTHING, x=2)
    before = DeltaTable(warehouse / "loans" / "records").version()
    commit(
        warehouse, [FEB], "c", Partitions({"batch_date": {FEB}}, {"ingest_id": {"b"}}), x=3, y="y"
    )
    assert DeltaTable(warehouse / "loans" / "records").version() == before + 1
    assert table(warehouse, "records", order=["x"]).values.tolist() == [
        [JAN, "a", 1, None],
        [FEB, "b", 2, None],
        [FEB, "c", 3, "y"],
    ]


def test_years_of_dates_are_replaced_at_once_and_may_change_their_type(warehouse):
    days = [JAN + timedelta(n) for n in range(4000)]
    commit(warehouse, days, "a", NOTHING, x=1)
    commit(warehouse, [JAN], "b", Partitions({"batch_date": set(days)}), x="one")
    assert table(warehouse, "records").values.tolist() == [[JAN, "b", "one"]]


def test_another_programs_commit_meanwhile_is_a_conflict(warehouse, monkeypatch):
    commit(warehouse, [JAN], "a", NOTHING, x=1)
    add_action = commits._add_action

    def interrupted(*arguments):
        DeltaTable(warehouse / "loans" / "records").update({"x": "5"})
        return add_action(*arguments)

    monkeypatch.setattr(commits, "_add_action", interrupted)
    with pytest.raises(NightscoreError, match="changed by another program"):
        commit(warehouse, [JAN], "b", Partitions(), x=2)
    assert table(warehouse, "records").x.tolist() == [5]
