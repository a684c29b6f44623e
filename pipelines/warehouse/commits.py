"""Commits the Parquet files that tasks wrote into a large table's folder."""

import json
import re
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
from deltalake import CommitProperties, DeltaTable, Schema
from deltalake.exceptions import CommitFailedError
from deltalake.transaction import AddAction, RemoveAction

from ...udfs.location import Location
from ...udfs.writing import DataFile, Destination, file_prefix
from ..errors import NightscoreError
from .delta_files import LiveFile
from .store import Row, Store, delta_schema
from .tables import ALL_TABLES, Table

STATISTICS_PROPERTY = "delta.dataSkippingStatsColumns"
MOST_STATISTICS = 32  # columns, as in Delta's own default


@dataclass(frozen=True)
class Partitions:
    """The partitions whose value in each named column is `among` some, and `outside` others."""

    among: Mapping[str, Collection[object]] = field(default_factory=dict)
    outside: Mapping[str, Collection[object]] = field(default_factory=dict)

    def __contains__(self, partition: Row) -> bool:
        is_among = all(partition[name] in values for name, values in self.among.items())
        is_left_out = any(partition[name] in values for name, values in self.outside.items())
        return is_among and not is_left_out


def statistics_columns(table: Table, schema: pa.Schema, personal: Collection[str]) -> list[str]:
    """Choose the columns whose extremes the log keeps. Texts and keys would put people there."""

    def is_fit(column: pa.Field) -> bool:
        is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        has_plain_name = bool(re.fullmatch(r"[a-z]\w*", column.name, re.ASCII))
        is_left_out = column.name in personal or column.name in table.partitioned_by
        return (
            (is_number or pa.types.is_temporal(column.type)) and has_plain_name and not is_left_out
        )

    fit = [column.name for column in schema if is_fit(column)]
    return sorted(fit, key=lambda name: name not in table.columns)[:MOST_STATISTICS]


def commit_files(
    store: Store,
    table: Table,
    destination: Destination,
    files: Sequence[DataFile],
    replacing: Partitions,
    comments: Mapping[str, str] = {},
) -> None:
    """In one commit, add the files, drop the partitions that they replace, and fit the schema."""
    fields = _commented(destination.schema, {**comments, **table.comments})
    statistics = {STATISTICS_PROPERTY: ",".join(destination.statistics_columns)}
    delta = store.writable(table, fields, statistics)
    stored = store.partitions(table)
    replaced = [partition for partition in stored if partition in replacing]
    if len(replaced) < len(stored):
        before = json.loads(delta.schema().to_json())["fields"]
        names = {column["name"] for column in before}
        fields = before + [column for column in fields if column["name"] not in names]
    filters = [
        (name, "in", sorted({str(partition[name]) for partition in replaced}))
        for name in table.partitioned_by
    ]
    store.check_lock()
    store.offered.update(file.location.path for file in files)
    try:
        delta.create_write_transaction(
            [_add_action(file, destination.folder) for file in files],
            "overwrite",
            delta_schema(fields),
            list(table.partitioned_by),
            filters,
            commit_properties=CommitProperties(max_commit_retries=0),
        )
    except CommitFailedError as error:
        raise NightscoreError(
            f"{store.path(table)} was not written: it may have been changed by another program "
            "meanwhile. Run this again."
        ) from error
    store.note_written(table)
    keep_statistics_of(delta, destination.statistics_columns)


def swap_files(
    store: Store, table: Table, old: Sequence[LiveFile], new: Sequence[DataFile]
) -> None:
    """In one commit, put files in place of others, which must have no deletion vectors."""
    assert not any(file.deleted_rows for file in old)
    delta, now = store.writable(table, table.fields), time.time_ns() // 1_000_000
    actions: list[AddAction | RemoveAction] = [_add_action(f, store.path(table)) for f in new]
    for file in old:
        partition: dict = {name: str(value) for name, value in file.partition.items()}
        actions.append(RemoveAction(unquote(file.logged_path), True, now, file.size, partition))
    store.offered.update(file.location.path for file in new)
    delta.create_write_transaction(actions, "append", delta.schema(), list(table.partitioned_by))
    store.note_written(table)


def keep_statistics_of(delta: DeltaTable, columns: Sequence[str]) -> None:
    """Tell other writers too which columns may have statistics, or they would take the first."""
    if delta.metadata().configuration.get(STATISTICS_PROPERTY) != ",".join(columns):
        delta.alter.set_table_properties({STATISTICS_PROPERTY: ",".join(columns)})


def discard_uncommitted(store: Store, run_id: str) -> None:
    """Delete the files that a failed run's tasks left in the large tables' folders."""
    store.check_lock()
    for table in (table for table in ALL_TABLES if table.partitioned_by):
        folder = store.path(table)
        entries = folder.listing(recursive=True)
        if written := {e.path for e in entries if e.base_name.startswith(file_prefix(run_id))}:
            committed = {file.location.path for file in store.files(table)}
            for path in written - committed - store.offered:
                discard(Location(folder.filesystem, path), store.folder.parent)


def discard(file: Location, root: Location) -> None:
    """Delete a file, and the folders below `root` that this leaves empty."""
    file.remove_file()
    if file.is_local:
        with suppress(OSError):  # at the first one that is not empty
            for folder in Path(file.path).relative_to(root.path).parents[:-1]:
                (root.path / folder).rmdir()


def _add_action(file: DataFile, folder: Location) -> AddAction:
    return AddAction(
        path=file.location.path.removeprefix(f"{folder.path}/"),
        size=file.size,
        partition_values={name: str(value) for name, value in file.partition.items()},
        modification_time=time.time_ns() // 1_000_000,
        data_change=True,
        stats=json.dumps({"numRecords": file.rows, **file.statistics}),
    )


def _commented(schema: pa.Schema, comments: Mapping[str, str]) -> list[Row]:
    return [
        column | {"metadata": {"comment": comments.get(column["name"], "")}}
        for column in json.loads(Schema.from_arrow(schema).to_json())["fields"]
    ]
