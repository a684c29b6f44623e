"""Reads a Delta table as input, through its log, which knows of deletions and renames."""

import hashlib
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from itertools import accumulate

import pyarrow as pa
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError

from ...udfs.reading.checksum import Checksum
from ...udfs.reading.tables import OnDate, TableSplit
from ...udfs.staging import count_rows
from ..engine.base import Engine
from ..errors import InputError
from ..task.columns import Source
from ..warehouse.delta_files import LiveFile, Statistics, arrow_schema, live_files, splits_of
from ..warehouse.paths import storage_options
from .headers import InputColumn, date_column
from .inputs import Input, reading
from .opening import HEAD_CELLS, File, open_file

log = logging.getLogger(__name__)
READABLE = {
    *("columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "v2Checkpoint"),
    "vacuumProtocolCheck",
}


@dataclass(frozen=True)
class Snapshot:
    """The latest version of a table, and those of its files that may hold an input's rows."""

    delta: DeltaTable
    files: list[LiveFile]
    on_date: OnDate | None = None
    has_undated_rows: bool = False

    @property
    def data_files(self) -> dict[str, int]:
        """Give each file's live rows. While they stay the same, so does what the input holds."""
        return {
            hashlib.sha256(file.location.path.encode()).hexdigest()[:16]: file.rows
            for file in self.files
        }

    def splits(self, table: Input) -> list[TableSplit]:
        schema, filters = arrow_schema(self.delta), {}
        if self.on_date and self.on_date.column not in self.delta.metadata().partition_columns:
            filters = {f.location.path: self.on_date for f in self.files if not self._is_whole(f)}
        splits = splits_of(self.delta, table.location, self.files)
        return [TableSplit(split, schema, filters.get(split.file.path)) for split in splits]

    def _is_whole(self, file: LiveFile) -> bool:
        assert self.on_date
        least, greatest, nulls = file.statistics
        return isinstance(least, date) and _date_of(least) == _date_of(greatest) and nulls == 0


def snapshot(table: Input) -> Snapshot:
    """Choose the files by the log alone: by their partition, or else by their statistics."""
    delta = _opened(table)
    if not table.on_date:
        partition, files = _partition(table, delta).items(), live_files(delta, table.location)
        return Snapshot(delta, [file for file in files if partition <= file.partition.items()])
    column = date_column(table.name, table.on_date.column, arrow_schema(delta).names)
    day, chosen, has_undated_rows = table.on_date.day, [], False
    for file in live_files(delta, table.location, statistics_of=column):
        if column in file.partition:
            first = last = _date_of(file.partition[column])
            has_undated_rows |= first is None
            may_hold = first == day
        else:
            first, last = _date_range(file.statistics)
            has_undated_rows |= _shows_undated_rows(file.statistics)
            may_hold = first <= day <= last
        if may_hold:
            chosen.append(file)
    return Snapshot(delta, chosen, OnDate(column, day), has_undated_rows)


def open_table(
    engine: Engine, table: Input, source: Source, columns: Sequence[InputColumn], notes: list[str]
) -> File | None:
    chosen = snapshot(table)
    delta, schema = chosen.delta, arrow_schema(chosen.delta)
    log.info("Reading version %s of %s", delta.version(), table.name)
    if chosen.on_date and chosen.has_undated_rows:
        notes.append(
            f'Some rows of {table.name} belong to no night, since their "{chosen.on_date.column}" '
            "is empty or is no date such as 2026-01-31."
        )
    splits = _numbered(engine, table, chosen.splits(table))
    with reading(table):
        head = pa.Table.from_batches(_head(splits, schema), schema)
    if not (file := open_file(table.with_rows(head), source, columns)):
        return None
    identity = " ".join(map(str, [delta.metadata().id, delta.version(), *table.partition.items()]))
    return replace(
        file,
        input=table,
        # The task's own table has a new version each night, so it is known by its rows.
        checksum=None if table.setting else Checksum(hashlib.sha256(identity.encode()).hexdigest()),
        table_splits=tuple(splits),
        table_version=delta.version(),
        data_files=chosen.data_files,
    )


def _numbered(engine: Engine, table: Input, splits: Sequence[TableSplit]) -> list[TableSplit]:
    """Give each split that has rows its first one's number. The log counts only whole files."""
    unknown = {at: part for at, part in enumerate(splits) if part.on_date or part.split.of > 1}
    most_rows = sum(part.split.rows for part in unknown.values())
    counted = engine.map(count_rows, list(unknown.values()), table.name, most_rows)
    counts = {at: part.split.rows for at, part in enumerate(splits)}
    counts |= dict(zip(unknown, counted, strict=True))
    first_rows = accumulate(counts.values(), initial=1)
    return [
        part._replace(split=replace(part.split, rows=rows), first_row=first_row)
        for part, rows, first_row in zip(splits, counts.values(), first_rows, strict=False)
        if rows
    ]


def _date_of(value: object) -> date | None:
    """Read a value of the log as `OnDate` reads a row's."""
    if isinstance(value, datetime):
        return (value.astimezone(UTC) if value.tzinfo else value).date()
    spelled = re.match(r"\d{4}-\d\d-\d\d|\d{8}$", str(value))
    try:
        return date.fromisoformat(spelled[0]) if spelled else None
    except ValueError:
        return None


def _date_range(statistics: Statistics) -> tuple[date, date]:
    """Texts sort as their dates do only while they are spelled alike."""
    first, last = _date_of(statistics.min), _date_of(statistics.max)
    is_spelled_alike = ("-" in str(statistics.min)) == ("-" in str(statistics.max))
    return (first, last) if first and last and is_spelled_alike else (date.min, date.max)


def _shows_undated_rows(statistics: Statistics) -> bool:
    extremes = [value for value in (statistics.min, statistics.max) if value is not None]
    return bool(statistics.null_count) or not all(map(_date_of, extremes))


def _opened(table: Input) -> DeltaTable:
    location = table.location
    if set("[]|") & set(location.path):  # delta-rs panics on these
        raise InputError(f"{table.path}: a Delta table's path cannot have [, ] or | in it.")
    uri = location.uri if location.is_local else table.table_path
    try:
        delta = DeltaTable(uri, storage_options=storage_options(location))
    except (DeltaError, OSError) as error:
        raise InputError(f"{table.path} cannot be read as a Delta table: {error}") from None
    if unknown := set(delta.protocol().reader_features or ()) - READABLE:
        raise InputError(
            f"{table.path} uses Delta's feature {min(unknown)}, which Nightscore cannot read. "
            "Give a copy of it as Parquet."
        )
    return delta


def _partition(table: Input, delta: DeltaTable) -> dict[str, object]:
    """Return the values that the input's folders name, in their columns' types."""
    values, schema = {}, arrow_schema(delta)
    for name, text in table.partition.items():
        if name not in delta.metadata().partition_columns:
            raise InputError(f'{table.path} lies in a Delta table with no partition "{name}".')
        type = schema.field(name).type
        without_zone = pa.timestamp("us") if pa.types.is_timestamp(type) else type
        values[name] = pa.scalar(text, pa.string()).cast(without_zone).cast(type).as_py()
    return values


def _head(splits: Sequence[TableSplit], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    room = HEAD_CELLS // len(schema)
    for split in splits:
        for batch in split.read_batches(range(len(schema))):
            yield batch[:room]
            room -= len(batch)
            if room <= 0:
                return
