"""A first, quick pass over a file: what identifies it, and where it can be cut."""

import hashlib
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from .parquet import open_parquet
from .row_ends import BLANK, blocks_of
from .source import TYPED_MARK, Layout, Location, Piece
from .text import is_seekable, text_chunks


@dataclass(frozen=True)
class Survey:
    sha256: str  # of the unpacked bytes
    pieces: tuple[Piece, ...]
    may_be_cut_short: bool = False  # its last line has no line end


def survey(location: Location, layout: Layout, piece_bytes: int) -> Survey:
    """Hash a file and, where it can be read from the middle, cut it into pieces of whole rows."""
    digest, last_bytes = hashlib.sha256(), b"\n"

    def hashed(chunks: Iterable[bytes]) -> Iterator[bytes]:
        nonlocal last_bytes
        for chunk in chunks:
            digest.update(chunk.replace(TYPED_MARK.encode(), b"") if layout.is_sheet else chunk)
            last_bytes = chunk[-4:]  # one character, in any encoding
            yield chunk

    is_text = layout.format == "delimited"
    if location.size > piece_bytes and is_text and is_seekable(location, layout.encoding):
        deque(hashed(text_chunks(location, layout.encoding, 0, layout.data_start)), 0)
        chunks = hashed(text_chunks(location, layout.encoding, layout.data_start))
        pieces = _cut(location, _text_stretches(chunks, layout), layout.data_start, piece_bytes)
    else:
        with location.open() as stream:
            deque(hashed(location.chunks(stream)), 0)
        is_parquet = layout.format == "parquet" and not location.is_packed
        pieces = _parquet_pieces(location, piece_bytes) if is_parquet else [Piece(location)]
    has_line_end = last_bytes.rstrip(b"\0\x1a").endswith((b"\n", b"\r"))
    return Survey(digest.hexdigest(), tuple(pieces), is_text and not has_line_end)


def _parquet_pieces(location: Location, piece_bytes: int) -> list[Piece]:
    with open_parquet(location) as file:
        groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
    return _cut(location, ((1, g.total_byte_size, g.num_rows) for g in groups), 0, piece_bytes)


def _text_stretches(chunks: Iterable[bytes], layout: Layout) -> Iterator[tuple[int, int, int]]:
    for block in blocks_of(chunks, layout):
        yield len(block.text), len(block.text), int(np.count_nonzero(block.widths != BLANK))


def _cut(
    location: Location, stretches: Iterable[tuple[int, int, int]], start: int, piece_bytes: int
) -> list[Piece]:
    """Join stretches, each a length, a size in bytes and a count of rows, into pieces."""
    pieces: list[Piece] = []
    row, filled = 1, piece_bytes
    for length, size, rows in stretches:
        if filled >= piece_bytes:
            pieces.append(Piece(location, start, first_row=row))
            filled = 0
        start, filled, row = start + length, filled + size, row + rows
        pieces[-1] = replace(pieces[-1], stop=start)
    return pieces
