"""Writes Parquet files where their table will have them, ready to be committed as they are."""

import math
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from .extremes import extremes_of
from .joins import key_numbers
from .location import MIB, Location
from .scans import Batches

ROW_GROUP_BYTES = 48 * MIB
ROWS_PER_FILE = 600_000  # after which the next is begun, so that one task can read it
JUDGED_ROWS, MOST_DISTINCT_SHARE = 8192, 0.95
UNSORTED_BYTES = 256 * MIB  # of rows for many partitions, held to make fewer files


@dataclass(frozen=True)
class DataFile:
    """A finished file, with what a Delta log says of it."""

    location: Location
    partition: Mapping[str, object]
    rows: int
    size: int
    statistics: dict[str, dict[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Destination:
    """Where and how a run's tasks write one table's files."""

    folder: Location
    schema: pa.Schema  # with the partition columns
    run_id: str
    partitioned_by: tuple[str, ...] = ()
    statistics_columns: tuple[str, ...] = ()

    @property
    def file_schema(self) -> pa.Schema:
        return pa.schema(f for f in self.schema if f.name not in self.partitioned_by)

    def new_file(self, partition: Mapping[str, object]) -> Location:
        """Name a file that no other attempt at the task writes."""
        folders = [f"{name}={partition[name]}" for name in self.partitioned_by]
        name = f"{file_prefix(self.run_id)}{uuid.uuid4().hex}.parquet"
        return self.folder / "/".join([*folders, name])


def file_prefix(run_id: str) -> str:
    return f"part-{run_id}-"


class PartitionWriter:
    """Writes one partition's batches. With a `footer`, they all go into one file."""

    def __init__(
        self,
        destination: Destination,
        partition: Mapping[str, object],
        footer: Mapping[str, str] | None = None,
    ) -> None:
        self.destination, self.partition, self.footer = destination, partition, footer
        self.schema = destination.file_schema
        self.files: list[DataFile] = []
        self._waiting: list[pa.Table] = []
        self._waiting_bytes = 0
        self._open: _OpenFile | None = None

    def add(self, rows: pa.RecordBatch | pa.Table) -> None:
        if len(rows):
            self._waiting.append(pa.table([rows[name] for name in self.schema.names], self.schema))
            self._waiting_bytes += self._waiting[-1].nbytes
        if self._waiting_bytes >= ROW_GROUP_BYTES:
            self._write_row_group()

    def finish(self) -> list[DataFile]:
        """Return the files. There is none for no rows."""
        self._write_row_group()
        self._close_file()
        return self.files

    def _write_row_group(self) -> None:
        if not self._waiting:
            return
        if self._open and self._open.rows >= ROWS_PER_FILE and not self.footer:
            self._close_file()
        rows = pa.concat_tables(self._waiting)
        self._open = self._open or _OpenFile(self.destination, self.partition, self.footer, rows)
        self._open.write(rows)
        self._waiting, self._waiting_bytes = [], 0

    def _close_file(self) -> None:
        if self._open:
            self.files.append(self._open.close())
            self._open = None


def write_batches(destination: Destination, batches: Batches) -> list[DataFile]:
    """Write rows that have their partition columns, each to its partition."""
    files, waiting = [], []
    for rows in batches:
        waiting.append(rows)
        if sum(batch.nbytes for batch in waiting) >= UNSORTED_BYTES:
            files += _write_partitions(destination, waiting)
            waiting = []
    return files + _write_partitions(destination, waiting)


def _write_partitions(
    destination: Destination, batches: Sequence[pa.RecordBatch]
) -> list[DataFile]:
    if not batches:
        return []
    rows, files = pa.Table.from_batches(batches), []
    (number,) = key_numbers(destination.partitioned_by, rows)
    sizes = np.bincount(number)
    if len(sizes) > 1:
        rows = rows.take(np.argsort(number, kind="stable"))
    for start, size in zip(np.cumsum(sizes) - sizes, sizes, strict=True):
        partition = {name: rows[name][start].as_py() for name in destination.partitioned_by}
        writer = PartitionWriter(destination, partition)
        for batch in rows.slice(start, size).to_batches(65_536):
            writer.add(batch)
        files += writer.finish()
    return files


class _OpenFile:
    def __init__(
        self,
        destination: Destination,
        partition: Mapping[str, object],
        footer: Mapping[str, str] | None,
        first_rows: pa.Table,
    ) -> None:
        self.location, self.partition, self.rows = destination.new_file(partition), partition, 0
        self.extremes = {name: [] for name in destination.statistics_columns}
        self.nulls = dict.fromkeys(destination.statistics_columns, 0)
        self.stream, schema = self.location.create(), destination.file_schema
        self.writer = parquet.ParquetWriter(
            self.stream,
            schema.with_metadata(footer or {}),
            use_dictionary=_repetitive_columns(first_rows),
            write_batch_size=16_384,
            write_statistics=False,
        )

    def write(self, rows: pa.Table) -> None:
        self.writer.write_table(rows)
        self.rows += len(rows)
        for name, extremes in self.extremes.items():
            self.nulls[name] += rows[name].null_count
            extremes += extremes_of(rows[name])

    def close(self) -> DataFile:
        self.writer.close()
        size = self.stream.tell()
        self.stream.close()
        known = {
            name: values
            for name, values in self.extremes.items()
            if values and all(math.isfinite(v) for v in values if isinstance(v, float))
        }
        statistics = {
            "minValues": {name: _logged(min(values), 0) for name, values in known.items()},
            "maxValues": {name: _logged(max(values), 999) for name, values in known.items()},
            "nullCount": self.nulls,
        }
        return DataFile(self.location, self.partition, self.rows, size, statistics)


def _repetitive_columns(rows: pa.Table) -> Any:
    """List the Parquet columns that are worth a dictionary, as keys and doubles seldom are."""
    words = [f"reasons.list.element.{part}" for part in ("feature", "wording", "code")]
    head = rows.slice(0, JUDGED_ROWS)
    return words + [
        column.name
        for column in rows.schema
        if column.type != pa.float64() and not pa.types.is_nested(column.type)
        if len(head[column.name].unique()) <= MOST_DISTINCT_SHARE * len(head)
    ]


def _logged(value: Any, microseconds: int) -> Any:
    """Spell a value for the log. That has times in milliseconds, so a maximum is rounded up."""
    if isinstance(value, datetime):
        room = datetime.max - value  # noqa: DTZ901
        return (value + min(timedelta(microseconds=microseconds), room)).isoformat(
            "T", "milliseconds"
        ) + "Z"
    return value.isoformat() if isinstance(value, date) else value
