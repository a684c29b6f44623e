"""A first, quick pass over a file: what identifies it, and where it can be cut."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from .parquet import open_parquet
from .row_ends import BLANK, blocks
from .source import Layout, Location, Piece
from .text import is_seekable, text_chunks


@dataclass(frozen=True)
class Survey:
    sha256: str  # of the unpacked bytes
    pieces: tuple[Piece, ...]


def survey(location: Location, layout: Layout, piece_bytes: int) -> Survey:
    """Hash a file and, where it can be read from the middle, cut it into pieces of whole rows."""
    digest = hashlib.sha256()

    def hashed(chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            digest.update(chunk)
            yield chunk

    is_large = location.filesystem.get_file_info(location.path).size > piece_bytes
    if is_large and layout.format == "delimited" and is_seekable(location, layout.encoding):
        digest.update(b"".join(text_chunks(location, layout.encoding, 0, layout.data_start)))
        chunks = hashed(text_chunks(location, layout.encoding, layout.data_start))
        pieces = _cut(location, _text_stretches(chunks, layout), layout.data_start, piece_bytes)
    else:
        with location.open() as stream:
            for chunk in location.chunks(stream):
                digest.update(chunk)
        is_parquet = layout.format == "parquet" and not location.is_packed
        pieces = parquet_pieces(location, piece_bytes) if is_parquet else [Piece(location)]
    return Survey(digest.hexdigest(), tuple(pieces))


def parquet_pieces(location: Location, piece_bytes: int, first_row: int = 1) -> list[Piece]:
    with open_parquet(location) as file:
        groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
    pieces = _cut(location, ((1, g.total_byte_size, g.num_rows) for g in groups), 0, piece_bytes)
    return [replace(piece, first_row=piece.first_row + first_row - 1) for piece in pieces]


def _text_stretches(chunks: Iterable[bytes], layout: Layout) -> Iterator[tuple[int, int, int]]:
    for block in blocks(chunks, layout.separator):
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
