"""Finds where a large file can be cut into splits of whole rows, and counts the rows of each.

Tasks survey byte ranges of a text side by side, each from the first line end in its range. That
may lie within a quoted cell, so a range counts only if it starts where the one before it stopped.
"""

from typing import NamedTuple

import numpy as np

from ..errors import UnreadableFile
from ..location import Location
from .parquet import open_parquet
from .row_ends import BLANK, blocks_of
from .source import FileSplit, Layout
from .text import text_chunks


class Range(NamedTuple):
    location: Location
    layout: Layout
    start: int
    stop: int  # its last row is the first to end here or later
    starts_a_row: bool = False


class Survey(NamedTuple):
    """The whole rows of a range."""

    start: int
    stop: int
    rows: int
    problem: str | None = None  # which a wrong start may have caused


def survey(_: None, part: Range) -> Survey:
    start = stop = part.start if part.starts_a_row else _line_start(part)
    chunks, rows = text_chunks(part.location, part.layout.encoding, start), 0
    try:
        for block in blocks_of(chunks, part.layout) if start < part.stop else ():
            count = min(int(np.searchsorted(block.ends, part.stop - stop)) + 1, len(block.ends))
            rows += int(np.count_nonzero(block.widths[:count] != BLANK))
            stop += int(block.ends[count - 1])
            if stop >= part.stop:
                break
    except UnreadableFile as problem:
        return Survey(start, part.stop, rows, str(problem))
    return Survey(start, stop, rows)


def _line_start(part: Range) -> int:
    """Return the first offset in a range that follows a line end."""
    start = part.start - 1
    with part.location.open() as stream:
        head = stream.read_at(min(part.stop - start, 2**20) + 1, start)
    return start + len(head.splitlines(keepends=True)[0])


def parquet_splits(split_bytes: int, location: Location) -> list[FileSplit]:
    """Join consecutive row groups, starting a new split once `split_bytes` is reached."""
    with open_parquet(location) as file:
        groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
    splits, start, first_row = [], 0, 1
    size = rows = 0
    for stop, group in enumerate(groups, 1):
        size, rows = size + group.total_byte_size, rows + group.num_rows
        if size >= split_bytes or stop == len(groups):
            splits.append(FileSplit(location, start, stop, first_row))
            start, first_row, size, rows = stop, first_row + rows, 0, 0
    return splits
