"""The first rows of a table, as text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder
from pyarrow import parquet

from ...udfs.arrow import NO_TEXT, pc
from ...udfs.names import NameIndex
from ...udfs.reading.readers import read_rows
from ...udfs.reading.source import Layout, Piece
from ..errors import InputError, nearest
from ..ingest.inputs import Input, reading
from ..ingest.layout import top_rows, widest_row
from ..ingest.opening import laid_out
from ..task.columns import Source
from ..warehouse.place import Place

MOST_ROWS = 200_000
MOST_CELLS = 10_000_000


@dataclass(frozen=True)
class TableSample:
    input: Input
    layout: Layout
    source: Source
    columns: list[pa.Array]  # trimmed, and null where empty

    @property
    def names(self) -> tuple[str, ...]:
        return self.layout.names

    def position(self, name: str) -> int:
        if found := NameIndex(self.names).find(name, f"column_{name}"):
            return found[0]
        raise InputError(f'{self.input.name} has no column "{name}". {nearest(name, self.names)}')

    def whole_column(self, position: int) -> Iterator[pa.Array]:
        with reading(self.input):
            for rows in read_rows(Piece(self.input.location), self.layout, [position]):
                yield _trimmed(rows.cells[position])


def sample_table(input: Input, source: Source, named: Sequence[str], scratch: Place) -> TableSample:
    """`named` starts with the label. A file with no header has it named by number."""
    if input.kind == "delta":
        input = _head_of_delta(input, scratch)
    opened, layout = laid_out(input, source, named, scratch)
    is_numbered = re.fullmatch(r"(column_)?\d+", named[0])
    if is_numbered and layout.format == "delimited" and named[0] not in layout.names:
        width = len(widest_row(top_rows(opened.location, source)).cells)
        names = tuple(f"column_{number}" for number in range(1, width + 1))
        source = source.model_copy(update={"names": names})
        opened, layout = laid_out(input, source, names, scratch)
    positions, blocks, count = range(len(layout.names)), [], 0
    with reading(opened):
        for rows in read_rows(Piece(opened.location), layout, positions):
            blocks.append([_trimmed(rows.cells[position]) for position in positions])
            count += len(blocks[-1][0])
            if count >= min(MOST_ROWS, MOST_CELLS / len(positions)):
                break
    if not count:
        raise InputError(f"{input.name} has no rows that fit its header.")
    columns = [pa.concat_arrays(parts) for parts in zip(*blocks, strict=True)]
    return TableSample(opened, layout, source, columns)


def _trimmed(cells: pa.Array) -> pa.Array:
    text = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    return pc.if_else(pc.equal(text, ""), NO_TEXT, text)


def _head_of_delta(table: Input, scratch: Place) -> Input:
    engine = QueryBuilder().register("t", DeltaTable(table.path))
    head = pa.table(engine.execute(f"SELECT * FROM t LIMIT {MOST_ROWS}").read_all())
    parquet.write_table(head, str(scratch / "head.parquet"))
    return replace(table, location=(scratch / "head.parquet").location, kind="parquet")
