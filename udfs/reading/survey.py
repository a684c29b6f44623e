"""A first, quick pass over a file: what identifies it, and where it can be cut."""

import hashlib
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..location import Location
from .parquet import open_parquet
from .row_ends import BLANK, blocks_of
from .source import TYPED_MARK, FileSplit, Layout
from .text import is_seekable, text_chunks


@dataclass(frozen=True)
class Survey:
    sha256: str  # of the unpacked bytes
    splits: tuple[FileSplit, ...]
    may_be_cut_short: bool = False  # its last line has no line end


def survey(location: Location, layout: Layout, split_bytes: int) -> Survey:
    """Hash a file and, where it can be read from the middle, cut it into splits of whole rows."""
    digest, last_bytes = hashlib.sha256(), b"\n"

    def hashed(chunks: Iterable[bytes]) -> Iterator[bytes]:
        nonlocal last_bytes
        for chunk in chunks:
            digest.update(chunk.replace(TYPED_MARK.encode(), b"") if layout.is_sheet else chunk)
            last_bytes = chunk[-4:]  # one character, in any encoding
            yield chunk

    is_text = layout.format == "delimited"
    if location.size > split_bytes and is_text and is_seekable(location, layout.encoding):
        deque(hashed(text_chunks(location, layout.encoding, 0, layout.data_start)), 0)
        chunks = hashed(text_chunks(location, layout.encoding, layout.data_start))
        splits = _cut(location, _text_stretches(chunks, layout), layout.data_start, split_bytes)
    else:
        with location.open() as stream:
            deque(hashed(location.chunks(stream)), 0)
        is_parquet = layout.format == "parquet" and not location.is_packed
        splits = _parquet_splits(location, split_bytes) if is_parquet else [FileSplit(location)]
    has_line_end = last_bytes.rstrip(b"\0\x1a").endswith((b"\n", b"\r"))
    return Survey(digest.hexdigest(), tuple(splits), is_text and not has_line_end)


def _parquet_splits(location: Location, split_bytes: int) -> list[FileSplit]:
    with open_parquet(location) as file:
        groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
    return _cut(location, ((1, g.total_byte_size, g.num_rows) for g in groups), 0, split_bytes)


def _text_stretches(chunks: Iterable[bytes], layout: Layout) -> Iterator[tuple[int, int, int]]:
    for block in blocks_of(chunks, layout):
        yield len(block.text), len(block.text), int(np.count_nonzero(block.widths != BLANK))


def _cut(
    location: Location, stretches: Iterable[tuple[int, int, int]], start: int, split_bytes: int
) -> list[FileSplit]:
    """Join stretches, each a length, a size in bytes and a count of rows, into splits."""
    splits: list[FileSplit] = []
    row, filled = 1, split_bytes
    for length, size, rows in stretches:
        if filled >= split_bytes:
            splits.append(FileSplit(location, start, first_row=row))
            filled = 0
        start, filled, row = start + length, filled + size, row + rows
        splits[-1] = replace(splits[-1], stop=start)
    return splits
