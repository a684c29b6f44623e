"""Reads CSV and other delimited text."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from ..arrow import empty_array, pc, validity
from .cell_kernel import EMPTY, FRACTION, NO_SLOT, OTHER, copy_cells, split_cells
from .row_ends import BLANK, STRAY_QUOTE, Block, blocks_of
from .source import (
    NO_NUMBERS,
    TYPED_MARK,
    FileSplit,
    Layout,
    LazyColumns,
    NumberColumns,
    Numbers,
    Rows,
    not_text,
)
from .text import text_chunks


def read(
    split: FileSplit,
    layout: Layout,
    column_positions: Sequence[int],
    numbers: NumberColumns = NO_NUMBERS,
) -> Iterator[Rows]:
    for block in read_blocks(split, layout):
        yield parse_block(block, layout, column_positions, numbers)


def read_blocks(split: FileSplit, layout: Layout) -> Iterator[Block]:
    start = max(split.start, layout.data_start)
    chunks = text_chunks(split.location, layout.encoding, start, split.stop, layout.width)
    return blocks_of(chunks, layout)


def parse_block(
    block: Block,
    layout: Layout,
    column_positions: Sequence[int],
    numbers: NumberColumns = NO_NUMBERS,
) -> Rows:
    """Split the rows that fit the header into cells, and say what is wrong with the others."""
    fits = block.widths == layout.width
    if layout.padding:
        empty_cells = (
            rf"(\x{{{ord(layout.separator):x}}} *(\x22\x22)? *){{{layout.padding}}}[\r\n]*$"
        )
        fits &= np.asarray(pc.match_substring_regex(block.row_texts(), empty_cells))
    filled = np.flatnonzero(block.widths != BLANK)
    broken = {
        position: _why_broken(int(block.widths[filled[position]]), layout)
        for position in np.flatnonzero(~fits[filled]).tolist()
    }

    def raw(positions: np.ndarray) -> list[str]:
        rows = block.row_texts().take(filled[positions]).to_pylist()
        return [row.decode(errors="replace").rstrip("\r\n").replace(TYPED_MARK, "") for row in rows]

    starts, parsed, has_quoted_separator = _split(
        block, fits, layout, NO_NUMBERS if layout.is_sheet else numbers
    )
    cells = LazyColumns(column_positions, partial(_column, block.text, starts, layout.encoding))
    if not layout.is_sheet:
        return Rows(len(filled), cells, raw, broken, {}, parsed, has_quoted_separator)
    is_typed = {at: pc.fill_null(pc.starts_with(cells[at], TYPED_MARK), False) for at in cells}
    unmarked = {at: pc.utf8_ltrim(cells[at], TYPED_MARK) for at in cells}
    return Rows(len(filled), unmarked, raw, broken, is_typed)


def _why_broken(width: int, layout: Layout) -> str:
    if width == STRAY_QUOTE:
        return "a quote is not closed"
    if width == layout.width:
        return "a value beyond the header's last column"
    others = "the other rows have" if layout.padding else "the header has"
    return f"{width} cells where {others} {layout.width}"


def _split(
    block: Block, fits: np.ndarray, layout: Layout, numbers: NumberColumns
) -> tuple[np.ndarray, dict[int, Numbers], bool]:
    """Return where each cell starts, the columns of numbers, and whether a cell has a separator."""
    is_part_of_numbers = layout.separator in f"0123456789-{numbers.decimal or ''}"
    positions = [] if is_part_of_numbers else [*numbers.positions]
    slots, rows = np.full(layout.width, NO_SLOT), int(np.count_nonzero(fits))
    slots[positions] = range(len(positions))
    starts = empty_array((layout.width + 1, rows), np.int32)
    values = empty_array((len(positions), rows), np.float64)
    kinds = empty_array((len(positions), rows), np.uint8)
    marks = ord(layout.separator), ord(numbers.decimal) if numbers.decimal else -1
    has_separator = split_cells(
        block.text, block.starts[fits], *marks, slots, starts, values, kinds
    )

    def column(slot: int) -> Numbers:
        is_other = kinds[slot] == OTHER
        buffers = [validity((kinds[slot] != EMPTY) & ~is_other), pa.py_buffer(values[slot])]
        commas = kinds[slot] == FRACTION if numbers.decimal == "," else None
        return Numbers(pa.Array.from_buffers(pa.float64(), rows, buffers), is_other, commas)

    return (
        starts,
        {position: column(slot) for slot, position in enumerate(positions)},
        has_separator,
    )


def _column(text: np.ndarray, starts: np.ndarray, encoding: str, position: int) -> pa.Array:
    """Return a column's cells as text. An empty one is null."""
    first, after = starts[position], starts[position + 1]
    offsets = np.empty(len(first) + 1, np.int32)
    data = empty_array((int((after - first).sum()) - len(first),), np.uint8)
    copy_cells(text, first, after, offsets, data)
    buffers = [validity(offsets[1:] > offsets[:-1]), pa.py_buffer(offsets), pa.py_buffer(data)]
    is_ascii = data[: offsets[-1]].max(initial=0) < 128
    cells = pa.Array.from_buffers(pa.string() if is_ascii else pa.binary(), len(first), buffers)
    try:
        return cells if is_ascii else cells.cast(pa.string())
    except pa.ArrowInvalid:
        raise not_text(encoding) from None
