"""What the small tables become without one person."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ...udfs.mentions import as_whole_cell
from ..warehouse.store import Row, Store, among, quoted
from ..warehouse.tables import AUDITS, QUEUE, RUNS, Table
from .person import Person, TheirRecords


class Rewrite(NamedTuple):
    table: Table
    replacing: str
    rows: list[Row]
    changed: int  # rows that named the person


def rewrites(store: Store, person: Person, records: TheirRecords) -> list[Rewrite]:
    """No condition names the person, since the log would keep it."""
    every = _of_queue(store, person, records), _of_audits(store, person), _of_runs(store, person)
    return [rewrite for rewrite in every if rewrite.changed]


def _of_queue(store: Store, person: Person, records: TheirRecords) -> Rewrite:
    keys, changed, kept = {(day, key) for day, _, key in records.ever}, [], []
    for entry in sorted(store.rows(QUEUE), key=lambda entry: (entry["batch_date"], entry["rank"])):
        day, column = entry["batch_date"], entry["entity_column"]
        others = [record for record in entry["riskiest"] if (day, (*record["key"],)) not in keys]
        if person.values.keys() == {column} and entry["entity"] in person.spellings[column]:
            others = []
        if others != entry["riskiest"]:
            changed.append(day)
        if others:
            kept.append(entry | {"riskiest": others, "reasons": others[0]["reasons"]})
    rows = list(_ranked(entry for entry in kept if entry["batch_date"] in set(changed)))
    return Rewrite(QUEUE, among("batch_date", changed), rows, len(changed))


def _ranked(entries: Iterator[Row]) -> Iterator[Row]:
    for _, of_day in groupby(entries, lambda entry: entry["batch_date"]):
        yield from (entry | {"rank": rank} for rank, entry in enumerate(of_day, 1))


def _of_audits(store: Store, person: Person) -> Rewrite:
    """An audit by an entity names each one in `segment`."""
    tests = [
        f"strpos(', ' || segment || ', ', {quoted(f', {name}={value.cast("string")[0]}, ')}) > 0"
        for name, value in person.values.items()
    ]
    theirs = store.rows(AUDITS, " AND ".join(tests), ["run_id"])
    of_runs = among("run_id", (row["run_id"] for row in theirs))
    rows = store.rows(AUDITS, f"{of_runs} AND NOT ({' AND '.join(tests)})")
    return Rewrite(AUDITS, of_runs, rows, len(theirs))


def _of_runs(store: Store, person: Person) -> Rewrite:
    """An error may quote a cell."""
    spellings = set().union(*person.spellings.values())
    quoted_cell = re.compile(rf'"{as_whole_cell(spellings)}')
    rows = [
        run | {"error": quoted_cell.sub('"(erased)"', run["error"])}
        for run in store.rows(RUNS, "error IS NOT NULL")
        if quoted_cell.search(run["error"])
    ]
    return Rewrite(RUNS, among("run_id", (run["run_id"] for run in rows)), rows, len(rows))
