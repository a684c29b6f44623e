"""Reads a split of a file in any format."""

from collections.abc import Iterator, Sequence

from . import delimited, json_lines, parquet
from .source import FileSplit, Layout, Rows

READERS = {"delimited": delimited.read, "json_lines": json_lines.read, "parquet": parquet.read}


def read_rows(split: FileSplit, layout: Layout, column_positions: Sequence[int]) -> Iterator[Rows]:
    """Yield the split's rows in blocks, with the cells of the columns at the given positions."""
    return READERS[layout.format](split, layout, sorted(set(column_positions)))
