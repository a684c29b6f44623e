"""Removes the batches that are older than `retention.days`, old versions included."""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta

from ..errors import listed
from ..records import states
from ..records.batches import stored_batches, today
from ..records.history_spans import files_of
from ..runs.run import Run
from ..warehouse.commits import Partitions
from ..warehouse.paths import reports_folder
from ..warehouse.registry import model_cards
from ..warehouse.store import Store, among
from ..warehouse.tables import CASES, INGESTS, LABELS, OF_PEOPLE, RULE_LISTS, SCORES, Table
from .files import IS_CHOSEN, drop_old_versions, refuse_stranded_scores, remove_rows


@dataclass
class Expiry:
    rows: Counter[Table] = field(default_factory=Counter)
    deleted_sizes: dict[Table, list[int]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def apply_retention(run: Run) -> Expiry:
    """Records go last and their files last of all, so a killed run leaves its work to be found."""
    store, expiry = run.store, Expiry()
    if not run.task.retention.days:
        return expiry
    first_kept = today() - timedelta(run.task.retention.days)
    if not (days := {day for day in _dates_with_files(store) if day < first_kept}):
        return expiry
    refuse_stranded_scores(store, lambda part: part["batch_date"] >= first_kept)
    states.mark_changing(store, days)
    _mark_expired(store, days)
    for day in days:
        (reports_folder(store.folder) / f"{day}.html").remove_file()
    for table in OF_PEOPLE:
        expiry.rows[table] = _remove_before(run, table, first_kept)
    for table in OF_PEOPLE:
        expiry.deleted_sizes[table] = drop_old_versions(store, table)
    expiry.notes.append(f"The batches before {first_kept} were removed, with all old versions.")
    if trained := [card.model_version for card in model_cards(store) if card.ingests]:
        expiry.notes.append(
            f"These models still score, but the version of records that they were trained on is "
            f"gone: {listed(trained, 100)}."
        )
    return expiry


def _dates_with_files(store: Store) -> set[date]:
    """List the dates that have a data file, of the present version or of an old one."""
    dates = set()
    for table in (table for table in OF_PEOPLE if "batch_date" in table.partitioned_by):
        dates |= {part["batch_date"] for part in store.partitions(table)}
        for file in store.path(table).listing(recursive=True):
            if folder := re.search(r"/batch_date=([\d-]{10})/.*\.parquet$", file.path):
                dates.add(date.fromisoformat(folder[1]))
    return dates


def _mark_expired(store: Store, days: set[date]) -> None:
    """Later batches' history rests on these files, and must not look stale without them."""
    if files := files_of(batch for day, batch in stored_batches(store).items() if day in days):
        ingests = among("ingest_id", (file["ingest_id"] for file in files))
        rows = [file | {"content": "expired"} for file in files]
        store.write(INGESTS, rows, replacing=f"{among('batch_date', days)} AND {ingests}")


def _remove_before(run: Run, table: Table, first_kept: date) -> int:
    store = run.store
    if table is LABELS:
        is_expired = {IS_CHOSEN: f"batch_date < DATE '{first_kept}'"}
        return remove_rows(run, table, lambda rows: rows.with_columns(is_expired))
    if table is RULE_LISTS:
        return _expire_lists(run, first_kept)
    if not table.partitioned_by:
        is_old = f"{'opened_on' if table is CASES else 'batch_date'} < '{first_kept}'"
        if entries := len(store.rows(table, is_old, ["entity"])):
            store.write(table, [], replacing=is_old)
        return entries
    if old := [part for part in store.partitions(table) if part["batch_date"] < first_kept]:
        days = Partitions({"batch_date": {part["batch_date"] for part in old}})
        run.commit(table, store.schema(table), [], days)
    return sum(part["rows"] for part in old)


def _expire_lists(run: Run, first_kept: date) -> int:
    """Leave a null in place of each old list, unless its version still decides or explains."""
    store = run.store
    scores = (part for part in store.partitions(SCORES) if part["batch_date"] >= first_kept)
    in_use = {*run.task.shadow, *(part["model_version"] for part in scores)}
    in_use |= {card.model_version for card in model_cards(store) if card.is_champion}
    is_old = (
        f"stored_on < '{first_kept}' AND model_version NOT IN ({', '.join(map(str, {0, *in_use}))})"
    )
    names = "model_version, rule, column_name, stored_on"
    sql = f"SELECT {names}, count(value) AS n FROM t WHERE {is_old} GROUP BY {names}"
    lists = store.query(RULE_LISTS, sql)
    if values := sum(row.pop("n") for row in lists):
        store.write(RULE_LISTS, lists, replacing=is_old)
    return values
