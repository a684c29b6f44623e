"""Commits finished Parquet files to a Delta table, in a fraction of the time to rewrite them."""

import json
import time
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from deltalake import CommitProperties
from deltalake.exceptions import CommitFailedError
from deltalake.transaction import AddAction
from pyarrow import parquet
from pyspark.sql.types import StructType

from ...udfs.location import Location
from ..errors import NightscoreError
from .store import Row, Store, delta_schema
from .tables import Table


@dataclass(frozen=True)
class NewFile:
    location: Location
    partition: Mapping[str, object]
    name: str = field(default_factory=lambda: f"part-{uuid.uuid4()}.parquet")


@dataclass(frozen=True)
class Partitions:
    """The partitions whose value in each named column is `among` some, and `outside` others."""

    among: Mapping[str, Collection[object]] = field(default_factory=dict)
    outside: Mapping[str, Collection[object]] = field(default_factory=dict)

    def __contains__(self, partition: Row) -> bool:
        is_among = all(partition[name] in values for name, values in self.among.items())
        is_left_out = any(partition[name] in values for name, values in self.outside.items())
        return is_among and not is_left_out


def commit_files(
    store: Store,
    table: Table,
    schema: StructType,
    files: Sequence[NewFile],
    replacing: Partitions,
    comments: Mapping[str, str] = {},
) -> None:
    """In one commit, add the files, drop the partitions that they replace, and fit the schema."""
    fields = list(_commented(schema, {**comments, **table.comments}))
    delta = store.writable(table, fields)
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
    added = list(_moved_in(store, table, files))
    store.check_lock()
    try:
        delta.create_write_transaction(
            [*added],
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


def _moved_in(store: Store, table: Table, files: Sequence[NewFile]) -> Iterator[AddAction]:
    for file in files:
        filesystem, path = file.location.filesystem, file.location.path
        if rows := parquet.read_metadata(path, filesystem=filesystem).num_rows:
            values = {name: str(file.partition[name]) for name in table.partitioned_by}
            folder = "/".join(f"{name}={value}" for name, value in values.items())
            size = filesystem.get_file_info(path).size
            (store.path(table) / folder).make_folder()
            filesystem.move(path, (store.path(table) / folder / file.name).path)
            yield AddAction(
                path=f"{folder}/{file.name}",
                size=size,
                partition_values=values,
                modification_time=time.time_ns() // 1_000_000,
                data_change=True,
                stats=json.dumps({"numRecords": rows}),
            )


def _commented(schema: StructType, comments: Mapping[str, str]) -> Iterator[Row]:
    for column in schema.toNullable().jsonValue()["fields"]:
        yield column | {"metadata": {"comment": comments.get(column["name"], "")}}
