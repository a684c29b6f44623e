"""What the small tables become without one person."""

import re
from typing import NamedTuple

import pyarrow as pa

from ...udfs.mentions import as_whole_cell
from ..task import Task
from ..warehouse.store import Row, Store, among, quoted
from ..warehouse.tables import AUDITS, CASES, QUEUE, RULE_LISTS, RUNS, Table
from .person import Person, TheirRecords


class Rewrite(NamedTuple):
    table: Table
    replacing: str
    rows: list[Row] | pa.Table
    changed: int  # rows that named the person


def rewrites(store: Store, task: Task, person: Person, records: TheirRecords) -> list[Rewrite]:
    """No condition names the person, since the log would keep it."""
    queue, lists = _of_queue(store, person, records), _of_lists(store, task, person, records)
    every = (
        _of_cases(store, queue),
        queue,
        lists,
        _of_audits(store, person),
        _of_runs(store, person),
    )
    return [rewrite for rewrite in every if rewrite.changed]


def _of_queue(store: Store, person: Person, records: TheirRecords) -> Rewrite:
    keys, changed, kept = {(day, key) for day, _, key in records.ever}, [], []
    for entry in store.rows(QUEUE):
        day, column = entry["batch_date"], entry["entity_column"]
        others = [record for record in entry["riskiest"] if (day, (*record["key"],)) not in keys]
        if person.values.keys() == {column} and entry["entity"] in person.spellings[column]:
            others = []
        if others != entry["riskiest"]:
            changed.append(day)
        if others:
            kept.append(entry | {"riskiest": others, "reasons": others[0]["reasons"]})
    rows = [entry for entry in kept if entry["batch_date"] in set(changed)]
    return Rewrite(QUEUE, among("batch_date", changed), rows, len(changed))


def _of_cases(store: Store, queue: Rewrite) -> Rewrite:
    """A case goes with the entry that opened it."""
    of_days = queue.replacing.replace("batch_date", "opened_on")
    entries = {(entry["batch_date"], entry["entity"]) for entry in queue.rows}
    cases = store.rows(CASES, of_days)
    rows = [case for case in cases if (case["opened_on"], case["entity"]) in entries]
    return Rewrite(CASES, of_days, rows, len(cases) - len(rows))


def _of_lists(store: Store, task: Task, person: Person, records: TheirRecords) -> Rewrite:
    """A list names them by the one column that they were named by, or by a record's key."""
    named = {name: set(person.spellings[name]) for name in person.values if len(person.values) == 1}
    if len(task.key) == 1:
        named.setdefault(task.key[0], set()).update(key[0] for _, _, key in records.ever)
    tests = [
        f"column_name = {quoted(name)} AND lower(value) IN ({_in_lower_case(values)})"
        for name, values in named.items()
        if values
    ]
    is_theirs = f"coalesce({' OR '.join([*tests, 'false'])}, false)"
    versions = [
        row["model_version"] for row in store.rows(RULE_LISTS, is_theirs, ["model_version"])
    ]
    of_versions = f"model_version IN ({', '.join(map(str, {0, *versions}))})"
    rows = store.arrow(RULE_LISTS, f"SELECT * FROM t WHERE {of_versions} AND NOT {is_theirs}")
    return Rewrite(RULE_LISTS, of_versions, rows, len(versions))


def _in_lower_case(values: set[str]) -> str:
    return ", ".join(quoted(value.lower()) for value in values)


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
