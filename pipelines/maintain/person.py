"""Finds one person's rows: their records by the columns that name them, and the rest by key."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import partial
from urllib.parse import unquote

import pyarrow as pa

from ...udfs.cleaning.cells import clean
from ...udfs.cleaning.rule import Spelling
from ...udfs.expressions.tree import Call
from ...udfs.location import Location
from ...udfs.mentions import mentions
from ...udfs.names import snake_case
from ...udfs.splits import Split
from ..engine.scan import Scan
from ..errors import InputError, listed
from ..ingest import input_columns
from ..ingest.files import BYTES_PER_ROW
from ..records.batches import stored_batches
from ..records.workspace import Workspace
from ..task import Task
from ..warehouse.store import Row
from ..warehouse.tables import LABELS, RECORDS, REJECTS, Table
from .files import IS_CHOSEN, Condition

type RecordKey = tuple[str, ...]  # as text


@dataclass(frozen=True)
class Person:
    values: dict[str, pa.Array]  # by column, each cleaned and of length 1
    spellings: dict[str, set[str]]  # in which a text may show them

    @classmethod
    def named_by(cls, task: Task, where: Mapping[str, object]) -> Person:
        """Each value is cleaned as at ingest, so a card's real number becomes its token."""
        if not where:
            raise InputError("Name the person, as in --where card=NUMBER.")
        values, spellings, allowed = {}, {}, _naming_columns(task)
        for given, value in where.items():
            if (name := snake_case(given)) not in allowed:
                raise InputError(
                    f'"{given}" is no key, entity or token that is read from the input. '
                    f"There are: {listed(sorted(allowed)) or 'none'}."
                )
            rule = input_columns.column(task, name, required=True).rule
            cleaned = clean(pa.array([str(value)]), rule, Spelling())
            if cleaned.values.null_count or cleaned.faults is not None:
                raise InputError(f"That is no value of {name}, which is of type {rule.type}.")
            values[name] = cleaned.values
            spellings[name] = {str(value).strip(), cleaned.values.cast("string")[0].as_py()}
        if values.keys() == {task.time}:
            raise InputError(f"{task.time} alone is a time, and names no one person.")
        return cls(values, spellings)

    def is_named_in(self, rows: Scan) -> Scan:
        """Add `_is_named`, which is false if the rows lack one of the columns."""
        if not self.values.keys() <= rows.types.keys():
            return rows.with_columns({"_is_named": "false"})
        tests = {
            f"_is_{number}": rows.is_in(name, value.to_pylist())
            for number, (name, value) in enumerate(self.values.items())
        }
        return rows.with_columns({**tests, "_is_named": " AND ".join(tests)})


@dataclass(frozen=True)
class TheirRecords:
    """The date, ingest and key of each record that a person has, or had before it was replaced."""

    ever: set[tuple[date, str, RecordKey]]
    now: set[tuple[date, RecordKey]]

    @property
    def dates(self) -> set[date]:
        return {day for day, _, _ in self.ever}


def their_records(work: Workspace, person: Person) -> TheirRecords:
    rows = person.is_named_in(every_version(work, RECORDS))
    key = {f"_key_{at}": f"cast(`{n}` AS string)" for at, n in enumerate(work.task.record_key)}
    ever, now, batches = set(), set(), stored_batches(work.store)
    if rows.splits:
        theirs = (
            rows.where("_is_named").with_columns(key).collect(["batch_date", "ingest_id", *key])
        )
        for row in theirs.to_pylist():
            day, ingest, parts = row["batch_date"], row["ingest_id"], tuple(map(row.get, key))
            ever.add((day, ingest, parts))
            if day in batches and ingest in batches[day].ingest_ids:
                now.add((day, parts))
                ever.update((day, earlier, parts) for earlier in batches[day].origin_ids)
    return TheirRecords(ever, now)


def condition_for(task: Task, table: Table, person: Person, records: TheirRecords) -> Condition:
    """Return what marks their rows in a large table."""

    def of_rejects(rows: Scan) -> Scan:
        test = Call(partial(mentions, person.spellings), (rows["raw"],), pa.bool_())
        return rows.with_columns({IS_CHOSEN: test})

    def of_records(rows: Scan) -> Scan:
        return person.is_named_in(rows).with_columns({IS_CHOSEN: "_is_named"})

    def by_key(rows: Scan) -> Scan:
        key = ", ".join(f"`{name}`" for name in task.record_key)
        ingest = "record_ingest_id" if table is LABELS else "ingest_id"
        ever = ["\t".join([str(day), id, *parts]) for day, id, parts in records.ever]
        # A row number may since have become someone else's, but a key has not.
        now = ["\t".join([str(day), *parts]) for day, parts in records.now if task.key]
        tests = {
            "_was": rows.is_in(f"concat_ws('\t', batch_date, {ingest}, {key})", ever),
            "_is": rows.is_in(f"concat_ws('\t', batch_date, {key})", now),
            IS_CHOSEN: "_is_named OR _was OR _is",
        }
        return person.is_named_in(rows).with_columns(tests)

    return {REJECTS: of_rejects, RECORDS: of_records}.get(table, by_key)


def every_version(work: Workspace, table: Table) -> Scan:
    """Return the rows of all the files in a table's folder, those of old versions too."""
    folder = work.store.path(table)
    splits = {
        file.location.path: Split(file.location, file.rows, file.partition)
        for file in work.store.files(table)
    }
    for entry in folder.listing(recursive=True):
        if entry.extension == "parquet" and entry.path.startswith(f"{folder.path}/batch_date="):
            file = Location(folder.filesystem, entry.path)
            partition = _partition(entry.path.removeprefix(f"{folder.path}/"))
            splits.setdefault(entry.path, Split(file, entry.size // BYTES_PER_ROW, partition))
    return Scan.of(work.engine, splits.values(), work.store.schema(table))


def _partition(path: str) -> Row:
    values: Row = dict(unquote(folder).split("=", 1) for folder in path.split("/")[:-1])
    return values | {"batch_date": date.fromisoformat(values["batch_date"])}


def _naming_columns(task: Task) -> set[str]:
    """A derived entity is named by the columns that it is made from."""
    names = {*task.identifying_columns, *task.tokens} & task.columns.keys()
    names |= {used for name in names for used in task.columns[name].uses if used in task.columns}
    return {name for name in names if not task.columns[name].sql}
