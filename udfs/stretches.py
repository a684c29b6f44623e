"""Reads a table's Parquet files directly, several times faster than Spark can hand rows over."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from .location import Location

# pandas has a cost for each column of a block, so a wide table needs long blocks too.
BLOCK_CELLS, LEAST_BLOCK_ROWS, MOST_BLOCK_ROWS = 8_000_000, 8192, 65_536
# Multiples of the golden ratio spread evenly, whatever period the rows may have.
GOLDEN, DRAWS = 2_654_435_761, 2**32


@dataclass(frozen=True)
class Stretch:
    """One of a data file's equal runs of row groups."""

    file: Location
    number: int
    of: int
    partition: dict[str, object]

    @property
    def file_name(self) -> str:
        return self.file.path.rpartition("/")[2]

    @property
    def name(self) -> str:
        """For a file that has a row for each of these rows, in their order."""
        return f"{self.file_name.removesuffix('.parquet')}.{self.number}-of-{self.of}.parquet"

    def blocks(
        self, columns: Sequence[str], coded: Sequence[str] = ()
    ) -> Iterator[tuple[int, pa.RecordBatch]]:
        """Each with its first row's place in the file. `coded` texts come as dictionaries."""
        with parquet.ParquetFile(
            self.file.path, filesystem=self.file.filesystem, read_dictionary=list(coded)
        ) as file:
            start, stop = (file.num_row_groups * (self.number + n) // self.of for n in (0, 1))
            row = sum(file.metadata.row_group(group).num_rows for group in range(start))
            size = min(max(BLOCK_CELLS // (len(columns) or 1), LEAST_BLOCK_ROWS), MOST_BLOCK_ROWS)
            for group in range(start, stop):  # one by one, or it would read them all ahead
                for block in file.iter_batches(size, [group], columns, use_threads=False):
                    yield row, block
                    row += len(block)


def beside_scores(
    records: Stretch, scores: Location, schema: pa.Schema, key: Sequence[str], share: float
) -> Iterator[pa.RecordBatch]:
    """A share of the records with their scores, as `schema` asks. Absent columns are null."""
    with parquet.ParquetFile(scores.path, filesystem=scores.filesystem) as file:
        own = [name for name in file.schema_arrow.names if name in (*schema.names, *key)]
        scored, done = file.read(own, use_threads=False).combine_chunks(), 0
    wanted = {*schema.names, *key, *["source_row"] * (share < 1)}
    for _, block in records.blocks(sorted(wanted)):
        results = scored.slice(done, len(block)).to_batches()[0]
        done += len(block)
        if not all(block[name].equals(results[name]) for name in key):
            raise ValueError(f"{scores.path} does not hold the scores of {records.file.path}.")
        if share < 1:
            is_drawn = block["source_row"].to_numpy() * np.int64(GOLDEN) % DRAWS < share * DRAWS
            block, results = block.filter(is_drawn), results.filter(is_drawn)
        found = {name: part[name] for part in (results, block) for name in part.schema.names}
        yield pa.record_batch(
            [
                found[own.name]
                if own.name in found
                else pa.repeat(pa.scalar(records.partition.get(own.name), own.type), len(block))
                for own in schema
            ],
            schema,
        )
