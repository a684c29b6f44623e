"""Removes one person from every table and page, and keeps their rows from coming back."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from ..errors import InputError
from ..maintain.files import (
    IS_CHOSEN,
    drop_old_versions,
    refuse_stranded_scores,
    remove_rows,
    rows_by_file,
)
from ..maintain.person import Person, TheirRecords, condition_for, every_version, their_records
from ..maintain.small_tables import rewrites
from ..records import states
from ..records.batches import stored_batches
from ..records.cases import refresh_cases
from ..records.erasures import erasure_of, is_unfinished, note_erasure
from ..records.tokens import require_same_key
from ..records.workspace import Workspace
from ..report.job import write_report
from ..runs.run import Run, new_workspace, running
from ..task import Task
from ..warehouse.paths import Warehouse, reports_folder
from ..warehouse.registry import model_cards
from ..warehouse.store import Store, task_store
from ..warehouse.tables import AUDITS, OF_PEOPLE, RECORDS, REJECTS, RUNS

log = logging.getLogger(__name__)
LARGE_TABLES = [table for table in OF_PEOPLE if table.partitioned_by]
NOT_REACHED = [
    "The source tables and input files, backups, a bucket's old versions, exports and log files.",
    "A value that the task itself spells out, as in a rule, which `models` and `runs` hold too.",
    "Counts and sums: audits, monitors, and other people's history features.",
    "What models have learned. A kernel SVM also holds some training rows, without their keys.",
]


@dataclass(frozen=True)
class EraseSummary:
    is_dry_run: bool
    removed: dict[str, int]  # rows, by table
    pages: list[date]  # that are written again
    models: list[int]  # trained on a batch that held the person
    unpinned: list[int]  # whose version of `records` is given up
    not_reached: list[str]


def erase_person(
    task: Task, where: Mapping[str, object], warehouse: Warehouse = None, dry_run: bool = False
) -> EraseSummary:
    """`where` gives a value for a key, an entity or a token. Several must all match."""
    person, store = Person.named_by(task, where), task_store(task, warehouse)
    if not store.open(RECORDS):
        raise InputError(f"{store.folder} has no records. See --warehouse.")
    if task.tokens:
        require_same_key(store)
    if dry_run:
        work = new_workspace(task, store)
        return _planned(work, person, their_records(work, person), is_dry_run=True)
    with running("erase", task, warehouse) as run:
        log.info("Looking for their rows")
        records = their_records(run, person)
        summary = _planned(run, person, records, is_dry_run=False)
        erasure = erasure_of(run.store, task, person.values)
        has_traces = summary.removed or _is_in_old_versions(run, person, records)
        if has_traces or is_unfinished(run.store, erasure):
            refuse_stranded_scores(run.store)
            for table in OF_PEOPLE:
                run.store.require_writable(table)
            note_erasure(run.store, erasure, run.id, is_finished=False)
            _remove(run, person, records)
        note_erasure(run.store, erasure, run.id, is_finished=True)
        run.rows_read = sum(summary.removed.values())
        return summary


def _planned(
    work: Workspace, person: Person, records: TheirRecords, is_dry_run: bool
) -> EraseSummary:
    removed = {}
    for table in reversed(LARGE_TABLES):
        is_theirs = condition_for(work.task, table, person, records)
        removed[table.name] = rows_by_file(work, table, is_theirs).total()
    for small in rewrites(work.store, work.task, person, records):
        removed[small.table.name] = small.changed
    removed = {name: rows for name, rows in removed.items() if rows}
    trained = [card for card in model_cards(work.store) if card.ingests]
    dates = {str(day) for day in records.dates}
    return EraseSummary(
        is_dry_run,
        removed,
        _dates_with_pages(work.store, records),
        [card.model_version for card in trained if dates & card.ingests.keys()],
        [card.model_version for card in trained if removed or dates],
        NOT_REACHED,
    )


def _is_in_old_versions(run: Run, person: Person, records: TheirRecords) -> bool:
    rejects = every_version(run, REJECTS)
    if records.ever or not rejects.splits:
        return bool(records.ever)
    marked = condition_for(run.task, REJECTS, person, records)(rejects)
    return bool(marked.where(IS_CHOSEN).first(["raw"]))


def _remove(run: Run, person: Person, records: TheirRecords) -> None:
    """The old files of `records` go last, since they lead a second attempt to all the rest."""
    store = run.store
    states.mark_changing(store, records.dates)
    for small in rewrites(store, run.task, person, records):
        store.write(small.table, small.rows, replacing=small.replacing)
    for table in LARGE_TABLES:
        log.info("Erasing from %s", table.name)
        remove_rows(run, table, condition_for(run.task, table, person, records))
    refresh_cases(store, run.task)  # which may quote a note on one of their records
    batches = stored_batches(store)
    for day in _dates_with_pages(store, records):
        if day in batches:
            write_report(run.task, run, day)
        else:
            (reports_folder(store.folder) / f"{day}.html").remove_file()
    log.info("Deleting old versions")
    for table in AUDITS, RUNS, *OF_PEOPLE:
        drop_old_versions(store, table)


def _dates_with_pages(store: Store, records: TheirRecords) -> list[date]:
    pages = {file.base_name for file in reports_folder(store.folder).listing()}
    return sorted(day for day in records.dates if f"{day}.html" in pages)
