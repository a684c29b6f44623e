"""Reads the rows of a Delta table or a DataFrame, and identifies them by their content."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..arrow import pc
from ..errors import UnreadableFile
from ..expressions.hashing import xxhash64
from ..expressions.times import period_start
from ..splits import Split
from .source import Rows

ROWS_PER_PARTITION = 2**40  # a DataFrame's rows are numbered apart until all have been counted


class OnDate(NamedTuple):
    """The rows whose column has a date: as a time in UTC, as 2026-01-31…, or as 20260131."""

    column: str
    day: date

    def holds(self, values: pa.Array) -> pa.Array:
        if pa.types.is_temporal(values.type):
            return pc.equal(period_start("day", values), self.day)
        text = values.cast(pa.string())
        return pc.or_(pc.starts_with(text, str(self.day)), pc.equal(text, f"{self.day:%Y%m%d}"))


class TableSplit(NamedTuple):
    """A file of a Delta table that is given as input, or a part of a large one."""

    split: Split
    schema: pa.Schema
    on_date: OnDate | None = None  # if the file may have other dates too
    first_row: int = 1

    @property
    def size(self) -> int:
        """A guess, in bytes."""
        return 8 * len(self.schema) * self.split.rows

    def read_batches(self, positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        """Yield the columns at these positions of the table's schema."""
        names = [self.schema.names[position] for position in positions]
        read = dict.fromkeys([*names, self.on_date.column] if self.on_date else names)
        try:
            for batch in self.split.read_batches(pa.schema(map(self.schema.field, read))):
                if self.on_date:
                    batch = batch.filter(self.on_date.holds(batch[self.on_date.column]))
                if len(batch):
                    yield batch.select(names)
        except (OSError, pa.ArrowInvalid) as error:
            raise UnreadableFile(
                f"has a data file that cannot be read ({error}). If this version of the table was "
                "vacuumed, restore its files or write it again."
            ) from None


class FramePartition(NamedTuple):
    """One partition of a DataFrame, as Spark hands it over, with only the columns in use."""

    batches: Iterable[pa.RecordBatch]
    first_row: int = 1

    def read_batches(self, positions: Sequence[int]) -> Iterable[pa.RecordBatch]:
        return self.batches


def renumbered(rows_before: np.ndarray, numbers: pa.Array) -> pa.Array:
    """Close the gaps between partitions' row numbers, given the rows before each partition."""
    partition, row = np.divmod(numbers.to_numpy(), ROWS_PER_PARTITION)
    return pa.array(rows_before[partition] + row)


def content_hash(rows: Rows, positions: Iterable[int]) -> int:
    """Sum the rows' hashes, so that neither their order nor their files change the result."""
    columns = [rows.cells[position] for position in positions]
    nulls = np.zeros(rows.count, np.int64)
    for number, column in enumerate(columns):
        if column.null_count:  # the hash skips a null, and would not tell which column it is in
            weight = xxhash64(pa.array([number]))[0].as_py()
            nulls += np.asarray(column.is_null()) * weight
    return int(xxhash64(*columns, pa.array(nulls)).to_numpy().view(np.uint64).sum())
