"""Reads CSV and other delimited text."""

import codecs
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
from pyarrow import csv

from ..arrow import pc
from .row_ends import BLANK, STRAY_QUOTE, Block, blocks_of
from .source import TYPED_MARK, FileSplit, Layout, Rows, not_text
from .text import text_chunks


def read(split: FileSplit, layout: Layout, column_positions: Sequence[int]) -> Iterator[Rows]:
    start = max(split.start, layout.data_start)
    chunks = text_chunks(split.location, layout.encoding, start, split.stop)
    for block in blocks_of(chunks, layout):
        yield _parse_block(block, layout, column_positions)


def row_texts(block: Block) -> pa.Array:
    """Return each row's bytes as an Arrow array, without copying them."""
    offsets = np.concatenate([[0], block.ends]).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(block.text)]
    return pa.Array.from_buffers(pa.binary(), len(block.ends), buffers)


def _parse_block(block: Block, layout: Layout, column_positions: Sequence[int]) -> Rows:
    """Split the rows that fit the header into cells, and say what is wrong with the others."""
    texts, widths, width = row_texts(block), block.widths, layout.width
    if (widths == BLANK).any():
        texts, widths = texts.filter(widths != BLANK), widths[widths != BLANK]
    fits = widths == width
    if layout.padding:
        empty_cells = (
            rf"(\x{{{ord(layout.separator):x}}} *(\x22\x22)? *){{{layout.padding}}}[\r\n]*$"
        )
        fits &= np.asarray(pc.match_substring_regex(texts, empty_cells))
    well_formed = texts if fits.all() else texts.filter(fits)
    expected = f"the other rows have {width}" if layout.padding else f"the header has {width}"

    def why_broken(row_width: int) -> str:
        if row_width == STRAY_QUOTE:
            return "a quote is not closed"
        if row_width == width:
            return "a value beyond the header's last column"
        return f"{row_width} cells where {expected}"

    broken = {position: why_broken(widths[position]) for position in np.flatnonzero(~fits).tolist()}

    def raw(positions: np.ndarray) -> list[str]:
        rows = texts.take(positions).to_pylist()
        return [row.decode(errors="replace").rstrip("\r\n").replace(TYPED_MARK, "") for row in rows]

    cells, is_typed = _parse_cells(well_formed, layout, column_positions), {}
    if layout.is_sheet:
        for position, column in cells.items():
            is_typed[position] = pc.fill_null(pc.starts_with(column, TYPED_MARK), False)
            cells[position] = pc.utf8_ltrim(column, TYPED_MARK)
    return Rows(len(texts), cells, raw, broken, is_typed)


def _parse_cells(
    texts: pa.Array, layout: Layout, column_positions: Sequence[int]
) -> dict[int, pa.Array]:
    """Parse well-formed rows into a string array for each of the given column positions."""
    if not len(texts):
        return dict.fromkeys(column_positions, pa.array([], pa.string()))
    _, offsets, text = texts.buffers()
    text = text[: np.frombuffer(offsets, np.int32)[len(texts)]]
    if text[:3] == codecs.BOM_UTF8:  # pyarrow would drop it here, but not further into a block
        text = pa.py_buffer(b"\n" + text.to_pybytes())
    names = [str(position) for position in range(layout.width)]
    used = [names[position] for position in column_positions]
    table = csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
        csv.ParseOptions(delimiter=layout.separator, newlines_in_values=True),
        csv.ConvertOptions(
            include_columns=used,
            column_types=dict.fromkeys(used, pa.binary()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    if len(table) != len(texts):
        raise RuntimeError(f"{len(texts)} rows were counted, but {len(table)} were parsed.")
    is_ascii = np.frombuffer(text, np.uint8).max() < 128
    try:
        columns = [column.chunk(0) for column in table.combine_chunks().columns]
        strings = [c.view(pa.string()) if is_ascii else c.cast(pa.string()) for c in columns]
    except pa.ArrowInvalid:
        raise not_text(layout.encoding) from None
    return dict(zip(column_positions, strings, strict=True))
