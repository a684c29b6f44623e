"""Reads a Delta table as input, through its log, which knows of deletions and renames."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

import pyarrow as pa
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError

from ...udfs.reading.checksum import Checksum
from ...udfs.splits import Split
from ...udfs.staging import TableSplit
from ..errors import InputError
from ..task.columns import Source
from ..warehouse.delta_files import arrow_schema, live_files, splits_of
from ..warehouse.paths import storage_options
from .headers import InputColumn
from .inputs import Input
from .opening import File, open_file

log = logging.getLogger(__name__)
HEAD_CELLS = 2_000_000  # in which the spelling of its text columns is looked for
READABLE = {
    *("columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "v2Checkpoint"),
    "vacuumProtocolCheck",
}


def open_table(table: Input, source: Source, columns: Sequence[InputColumn]) -> File | None:
    delta = _opened(table)
    log.info("Reading version %s of %s", delta.version(), table.name)
    schema, partition = arrow_schema(delta), _partition(table, delta)
    files = [
        f for f in live_files(delta, table.location) if partition.items() <= f.partition.items()
    ]
    splits = splits_of(delta, table.location, files, is_cut=False)
    head = pa.Table.from_batches(_head(splits, schema), schema)
    if not (file := open_file(table.with_rows(head), source, columns)):
        return None
    identity = " ".join(map(str, [delta.metadata().id, delta.version(), *table.partition.items()]))
    first_rows = accumulate((split.rows for split in splits), initial=1)
    return replace(
        file,
        input=table,
        checksum=Checksum(hashlib.sha256(identity.encode()).hexdigest()),
        table_splits=tuple(TableSplit(split, schema, next(first_rows)) for split in splits),
    )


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


def _head(splits: Sequence[Split], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    room = HEAD_CELLS // len(schema)
    for split in splits:
        for batch in split.read_batches(schema):
            yield batch.select(schema.names)[:room]
            room -= len(batch)
            if room <= 0:
                return
