"""Reads a table's Parquet files directly, several times faster than Spark can hand rows over."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from .location import Location

# Every split has these columns too: its index in its scan, and a row's position in its file.
SPLIT, ROW = "_split", "_row"
POSITION = pa.schema({SPLIT: pa.int32(), ROW: pa.int64()})
# pandas has a cost for each column of a batch, so a wide table needs long batches too.
BATCH_CELLS, LEAST_BATCH_ROWS, MOST_BATCH_ROWS = 8_000_000, 8192, 65_536


@dataclass(frozen=True)
class Annotations:
    """More columns for some of a split's rows, as batches of Arrow files in scratch space."""

    names: frozenset[str]
    batches: tuple[tuple[Location, int], ...]


@dataclass(frozen=True, eq=False)
class Split:
    """What one task reads of a Parquet file: one of its equal ranges of row groups."""

    file: Location
    rows: int  # about, if the file has several ranges
    partition: Mapping[str, object] = field(default_factory=dict)
    number: int = 0
    of: int = 1
    deleted: np.ndarray | None = None  # positions in the file, from its deletion vector
    stored_names: Mapping[str, str] = field(default_factory=dict)  # under column mapping
    beside: Location | None = None  # a file with more columns for the same rows, in their order
    beside_names: Mapping[str, str] = field(default_factory=dict)  # its columns, and ours for them
    annotations: tuple[Annotations, ...] = ()
    index: int = 0

    @property
    def name(self) -> str:
        """What identifies its rows within its table."""
        partition = "/".join(map(str, self.partition.values()))
        return f"{partition}/{self.file.name}#{self.number}/{self.of}"

    def read_batches(
        self, schema: pa.Schema, dictionary_columns: Sequence[str] = ()
    ) -> Iterator[pa.RecordBatch]:
        """Yield the live rows, with their position. A column that the file lacks is null."""
        annotations = [
            read_annotations(part) for part in self.annotations if part.names & {*schema.names}
        ]
        beside, done = self._read_beside(schema), 0
        for first_row, count, columns in self._read_file(schema, dictionary_columns):
            positions = np.arange(first_row, first_row + count)
            if beside is not None:
                columns = _side_by_side(columns, beside.slice(done, count), self.file)
                done += count
            for table in annotations:
                columns |= _at_positions(table, positions)
            columns = {SPLIT: np.full(count, self.index, np.int32), ROW: positions} | columns
            wanted = {f.name: self._as_declared(columns, f, count) for f in (*POSITION, *schema)}
            batch = pa.record_batch(wanted)
            if self.deleted is not None:
                batch = batch.filter(pa.array(~np.isin(positions, self.deleted)))
            yield batch

    def _read_file(
        self, schema: pa.Schema, dictionary_columns: Sequence[str]
    ) -> Iterator[tuple[int, int, dict[str, pa.Array]]]:
        """Yield (first row's position, number of rows, columns by name) for each batch."""
        with self.file.filesystem.open_input_file(self.file.path) as stream:
            footer = parquet.read_metadata(stream)
            in_file = set(footer.schema.to_arrow_schema().names)
            names = {self.stored_names.get(name, name): name for name in schema.names}
            names = {stored: name for stored, name in names.items() if stored in in_file}
            file = parquet.ParquetFile(
                stream,
                metadata=footer,
                read_dictionary=[name for name in dictionary_columns if name in names],
                coerce_int96_timestamp_unit="us",
            )
            start, stop = (footer.num_row_groups * (self.number + n) // self.of for n in (0, 1))
            row = sum(footer.row_group(group).num_rows for group in range(start))
            size = min(max(BATCH_CELLS // (len(names) or 1), LEAST_BATCH_ROWS), MOST_BATCH_ROWS)
            for group in range(start, stop):  # one by one, or it would read them all ahead
                for batch in file.iter_batches(size, [group], list(names), use_threads=False):
                    yield row, len(batch), {name: batch[stored] for stored, name in names.items()}
                    row += len(batch)

    def _read_beside(self, schema: pa.Schema) -> pa.Table | None:
        if not self.beside:
            return None
        with parquet.ParquetFile(self.beside.path, filesystem=self.beside.filesystem) as file:
            names = [n for n in file.schema_arrow.names if self.beside_names.get(n) in schema.names]
            rows = file.read(names, use_threads=False)
        return rows.rename_columns([self.beside_names[name] for name in names])

    def _as_declared(self, columns: dict[str, pa.Array], column: pa.Field, count: int) -> pa.Array:
        if column.name not in columns:
            return pa.repeat(pa.scalar(self.partition.get(column.name), column.type), count)
        values = columns[column.name]
        if isinstance(values, np.ndarray) or pa.types.is_dictionary(values.type):
            return values
        if self.stored_names and pa.types.is_nested(column.type):
            return values.view(column.type)  # its members are renamed too
        return values if values.type == column.type else values.cast(column.type)


def read_arrow_batches(batches: Sequence[tuple[Location, int]]) -> Iterator[pa.RecordBatch]:
    """Read batches of Arrow files, each given as its file and its number there."""
    for file, number in batches:
        with file.filesystem.open_input_file(file.path) as stream:
            yield pa.ipc.open_file(stream).get_batch(number)


def read_annotations(annotations: Annotations) -> pa.RecordBatch:
    rows = pa.Table.from_batches(read_arrow_batches(annotations.batches))
    return pa.concat_batches(rows.sort_by(ROW).to_batches())


def _at_positions(annotations: pa.RecordBatch, positions: np.ndarray) -> dict[str, pa.Array]:
    annotated = annotations[ROW].to_numpy()
    nearest = np.searchsorted(annotated, positions).clip(max=len(annotated) - 1)
    rows = annotations.take(pa.array(nearest, mask=annotated[nearest] != positions))
    return {name: rows[name] for name in rows.schema.names if name not in POSITION.names}


def _side_by_side(
    columns: dict[str, pa.Array], beside: pa.Table, file: Location
) -> dict[str, pa.Array]:
    """Add the columns of the file beside. Those that both have, such as the key, must agree."""
    more = {name: beside[name].combine_chunks() for name in beside.column_names}
    if not all(columns[name].equals(more[name]) for name in columns.keys() & more.keys()):
        raise ValueError(f"The rows of {file} are not those of the file that is paired with it.")
    return columns | more
