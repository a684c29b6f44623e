"""Reads CSV and its kin."""

import codecs
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
from pyarrow import csv

from ..arrow import pc
from .row_ends import BLANK, STRAY_QUOTE, Block, blocks_of
from .source import TYPED_MARK, FileSplit, Layout, Rows, not_text
from .text import text_chunks


def read(split: FileSplit, layout: Layout, wanted: Sequence[int]) -> Iterator[Rows]:
    start = max(split.start, layout.data_start)
    chunks = text_chunks(split.location, layout.encoding, start, split.stop)
    for block in blocks_of(chunks, layout):
        yield _rows(block, layout, wanted)


def row_texts(block: Block) -> pa.Array:
    """Each row's bytes, without a copy."""
    offsets = np.concatenate([[0], block.ends]).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(block.text)]
    return pa.Array.from_buffers(pa.binary(), len(block.ends), buffers)


def _rows(block: Block, layout: Layout, wanted: Sequence[int]) -> Rows:
    texts, widths, width = row_texts(block), block.widths, layout.width
    if (widths == BLANK).any():
        texts, widths = texts.filter(widths != BLANK), widths[widths != BLANK]
    fits = widths == width
    if layout.padding:
        empty_cells = (
            rf"(\x{{{ord(layout.separator):x}}} *(\x22\x22)? *){{{layout.padding}}}[\r\n]*$"
        )
        fits &= np.asarray(pc.match_substring_regex(texts, empty_cells))
    whole = texts if fits.all() else texts.filter(fits)
    usual = f"the other rows have {width}" if layout.padding else f"the header has {width}"
    broken = {
        position: "a quote is not closed"
        if widths[position] == STRAY_QUOTE
        else "a value beyond the header's last column"
        if widths[position] == width
        else f"{widths[position]} cells where {usual}"
        for position in np.flatnonzero(~fits).tolist()
    }

    def raw(positions: np.ndarray) -> list[str]:
        rows = texts.take(positions).to_pylist()
        return [row.decode(errors="replace").rstrip("\r\n").replace(TYPED_MARK, "") for row in rows]

    cells, is_typed = _cells(whole, layout, wanted), {}
    if layout.is_sheet:
        for at, column in cells.items():
            is_typed[at] = pc.fill_null(pc.starts_with(column, TYPED_MARK), False)
            cells[at] = pc.utf8_ltrim(column, TYPED_MARK)
    return Rows(len(texts), cells, raw, broken, is_typed)


def _cells(texts: pa.Array, layout: Layout, wanted: Sequence[int]) -> dict[int, pa.Array]:
    if not len(texts):
        return dict.fromkeys(wanted, pa.array([], pa.string()))
    _, offsets, text = texts.buffers()
    text = text[: np.frombuffer(offsets, np.int32)[len(texts)]]
    if text[:3] == codecs.BOM_UTF8:  # pyarrow would drop it here, but not further into a block
        text = pa.py_buffer(b"\n" + text.to_pybytes())
    names = [str(position) for position in range(layout.width)]
    used = [names[position] for position in wanted]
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
    return dict(zip(wanted, strings, strict=True))
