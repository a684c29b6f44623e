"""Makes a quick first pass over a file, to hash it and to find where it can be split."""

import hashlib
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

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


class _Segment(NamedTuple):
    """A part of a file that is never divided: a block of text rows, or a Parquet row group."""

    length: int  # in the unit of a split's start and stop: bytes, or row groups
    size_bytes: int
    rows: int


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
        splits = _join_into_splits(
            location, _text_segments(chunks, layout), layout.data_start, split_bytes
        )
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
    segments = (_Segment(1, group.total_byte_size, group.num_rows) for group in groups)
    return _join_into_splits(location, segments, 0, split_bytes)


def _text_segments(chunks: Iterable[bytes], layout: Layout) -> Iterator[_Segment]:
    for block in blocks_of(chunks, layout):
        rows = int(np.count_nonzero(block.widths != BLANK))
        yield _Segment(length=len(block.text), size_bytes=len(block.text), rows=rows)


def _join_into_splits(
    location: Location, segments: Iterable[_Segment], start: int, split_bytes: int
) -> list[FileSplit]:
    """Join consecutive segments into splits, starting a new one once `split_bytes` is reached."""
    splits: list[FileSplit] = []
    row, filled = 1, split_bytes
    for segment in segments:
        if filled >= split_bytes:
            splits.append(FileSplit(location, start, first_row=row))
            filled = 0
        start += segment.length
        filled += segment.size_bytes
        row += segment.rows
        splits[-1] = replace(splits[-1], stop=start)
    return splits
