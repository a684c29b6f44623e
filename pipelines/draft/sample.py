"""Reads the first rows of a table as text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
from deltalake import QueryBuilder

from ...udfs.arrow import NO_TEXT, pc
from ...udfs.cleaning.matching import unwrapped
from ...udfs.cleaning.numbers import ACCOUNTING_ZERO
from ...udfs.cleaning.rule import SAS_MISSING
from ...udfs.names import NameIndex
from ...udfs.reading.readers import read_rows
from ...udfs.reading.source import FileSplit, Layout, Rows
from ..errors import InputError, nearest
from ..ingest.delta_source import snapshot
from ..ingest.inputs import Input, reading
from ..ingest.layout import top_rows, widest_row
from ..ingest.opening import laid_out
from ..task.columns import Source
from ..warehouse.store import quoted

MOST_ROWS = 200_000
MOST_CELLS = 10_000_000


@dataclass(frozen=True)
class TableSample:
    input: Input
    layout: Layout
    source: Source
    columns: list[pa.Array]  # trimmed, and null where empty
    is_typed: list[pa.Array]  # the cells that the file holds as numbers

    @property
    def names(self) -> tuple[str, ...]:
        return self.layout.names

    def position(self, name: str) -> int:
        if positions := NameIndex(self.names).find(name, f"column_{name}"):
            return positions[0]
        raise InputError(f'{self.input.name} has no column "{name}". {nearest(name, self.names)}')

    def whole_column(self, position: int) -> Iterator[pa.Array]:
        with reading(self.input):
            for rows in read_rows(FileSplit(self.input.location), self.layout, [position]):
                yield _trimmed(rows.cells[position])


def sample_table(input: Input, source: Source, named: Sequence[str]) -> TableSample:
    """Sample a table. `named` lists the user's columns, label first, by number if headerless."""
    if input.kind in ("delta", "frame"):
        input = input.with_rows(_first_rows(input))
    opened, layout = laid_out(input, source, named)
    is_numbered = named and re.fullmatch(r"(column_)?\d+", named[0])
    if is_numbered and layout.format == "delimited" and named[0] not in layout.names:
        width = len(widest_row(top_rows(opened.location, source)).cells)
        names = tuple(f"column_{number}" for number in range(1, width + 1))
        source = source.model_copy(update={"names": names})
        opened, layout = laid_out(input, source, names)
    positions, blocks, typed, count = range(len(layout.names)), [], [], 0
    with reading(opened):
        for rows in read_rows(FileSplit(opened.location), layout, positions):
            blocks.append([_trimmed(rows.cells[position]) for position in positions])
            typed.append([_is_typed(rows, position) for position in positions])
            count += len(blocks[-1][0])
            if count >= min(MOST_ROWS, MOST_CELLS / len(positions)):
                break
    if not count:
        raise InputError(f"{input.name} has no rows that fit its header.")
    columns, is_typed = (
        [pa.concat_arrays(parts) for parts in zip(*of_blocks, strict=True)]
        for of_blocks in (blocks, typed)
    )
    return TableSample(opened, layout, source, columns, is_typed)


def _trimmed(cells: pa.Array) -> pa.Array:
    text = cells.cast(pa.string())
    text = unwrapped(pc.if_else(pc.match_substring_regex(text, ACCOUNTING_ZERO), "0", text))
    return pc.if_else(pc.is_in(text, pa.array(["", SAS_MISSING])), NO_TEXT, text)


def _is_typed(rows: Rows, position: int) -> pa.Array:
    cells = rows.cells[position]
    return rows.is_typed.get(position, pa.repeat(cells.type != pa.string(), len(cells)))


def _first_rows(table: Input) -> pa.Table:
    if table.kind == "frame":
        from ..ingest.frames import head

        return head(table, min(MOST_ROWS, MOST_CELLS // len(table.frame.columns)))
    conditions = []
    for name, value in table.partition.items():
        identifier = '"' + name.replace('"', '""') + '"'
        test = "IS NULL" if value is None else f"= {quoted(value)}"
        conditions.append(f"{identifier} {test}")
    sql = f"SELECT * FROM t WHERE {' AND '.join(conditions) or 'true'} LIMIT {MOST_ROWS}"
    engine = QueryBuilder().register("t", snapshot(table).delta)
    return pa.table(engine.execute(sql).read_all())
