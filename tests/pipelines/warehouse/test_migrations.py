from dataclasses import fields, replace

import pytest
from deltalake import DeltaTable
from deltalake.table import TableAlterer
from tables import table, task_of

from nightscore.pipelines import InputError
from nightscore.pipelines.warehouse import store as store_module
from nightscore.pipelines.warehouse.migrations import migrate_scorer
from nightscore.pipelines.warehouse.store import task_store
from nightscore.pipelines.warehouse.tables import RUNS
from nightscore.udfs.scorer_format import PARTS, VERSION

LATER = replace(RUNS, columns=RUNS.columns | {"host": ("string", "Where it ran.")}, version=3)


@pytest.fixture
def store(warehouse, monkeypatch):
    """It holds one run in today's format, and is opened by a release with a later one."""
    task_store(task_of(), warehouse).write(RUNS, [{"run_id": "old"}])
    monkeypatch.setattr(store_module, "ALL_TABLES", (LATER,))
    return task_store(task_of(), warehouse)


def version(warehouse):
    properties = DeltaTable(warehouse / "loans" / "runs").metadata().configuration
    return properties["nightscore.formatVersion"]


def test_a_new_column_reads_as_null_until_a_write_adds_it(store, warehouse):
    assert store.rows(LATER, "host IS NULL", ["run_id", "host"]) == [
        {"run_id": "old", "host": None}
    ]
    assert version(warehouse) == "2"
    store.write(LATER, [{"run_id": "new", "host": "a"}])
    assert table(warehouse, "runs", order=["run_id"]).host.tolist() == ["a", None]
    assert version(warehouse) == "3"


def test_a_migration_that_dies_leaves_the_old_version_and_is_finished_later(store, warehouse):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(TableAlterer, "set_table_properties", lambda *_, **__: 1 / 0)
        store.write(LATER, [{"run_id": "lost", "host": "a"}])
    assert (version(warehouse), table(warehouse, "runs").run_id.tolist()) == ("2", ["old"])
    task_store(task_of(), warehouse).write(LATER, [{"run_id": "new", "host": "a"}])
    assert table(warehouse, "runs", order=["run_id"]).host.tolist() == ["a", None]
    assert version(warehouse) == "3"


def test_a_column_that_is_not_stated_is_never_dropped_in_silence(store):
    with pytest.raises(ValueError, match='runs has no column "host"'):
        store.write(RUNS, [{"run_id": "new", "host": "a"}])


def test_every_attribute_of_a_scorer_has_a_stored_name():
    for part in PARTS.values():
        assert sorted(part.attributes.values()) == sorted(field.name for field in fields(part.type))


def test_a_scorer_of_a_newer_format_is_refused():
    assert migrate_scorer({"version": VERSION}) == {"version": VERSION}
    with pytest.raises(InputError, match=f"format version {VERSION + 1}"):
        migrate_scorer({"version": VERSION + 1})
