"""Reads Parquet, whose cells arrive typed and are cleaned like any others."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from ..errors import UnreadableFile
from ..location import Location
from .source import FileSplit, Layout, Rows

BLOCK_ROWS = 65_536


@contextmanager
def open_parquet(location: Location) -> Iterator[parquet.ParquetFile]:
    with location.open() as stream:
        try:
            source = pa.BufferReader(stream.read()) if location.is_packed else stream
            yield parquet.ParquetFile(source, coerce_int96_timestamp_unit="us")
        except pa.ArrowException as error:
            raise UnreadableFile(f"is not a whole Parquet file ({error})") from None


def read(split: FileSplit, layout: Layout, column_positions: Sequence[int]) -> Iterator[Rows]:
    with open_parquet(split.location) as file:
        groups = range(file.num_row_groups)[split.start : split.stop]
        names = [layout.names[position] for position in column_positions]
        for batch in file.iter_batches(BLOCK_ROWS, groups, names, use_threads=False):
            yield rows_of(batch.select(names), column_positions)


def rows_of(batch: pa.RecordBatch, column_positions: Sequence[int]) -> Rows:
    """Wrap a batch as `Rows`. Its columns are those at `column_positions`, in that order."""

    def raw(positions: np.ndarray) -> list[str]:
        return [json.dumps(row, default=str) for row in batch.take(positions).to_pylist()]

    columns = {
        position: column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
        for position, column in zip(column_positions, batch.columns, strict=True)
    }
    is_typed = {
        position: pa.repeat(True, len(batch))
        for position, column in columns.items()
        if column.type in (pa.float16(), pa.float32()) or pa.types.is_decimal(column.type)
    }
    cells = {position: _as_cells(column) for position, column in columns.items()}
    return Rows(len(batch), cells, raw, is_typed=is_typed)


def _as_cells(column: pa.Array) -> pa.Array:
    """Keep integers, doubles and times, and turn the rest into the text that a CSV would hold."""
    if pa.types.is_integer(column.type) or column.type in (pa.float64(), pa.date32()):
        return column
    if pa.types.is_timestamp(column.type):  # one with no zone is in UTC
        return column.cast(pa.timestamp("us", "UTC"), safe=False)
    if pa.types.is_nested(column.type):
        values = column.to_pylist()
        return pa.array([v if v is None else json.dumps(v, default=str) for v in values], "string")
    return column.cast(pa.string())
