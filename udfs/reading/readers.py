"""Reads a split of a file in any format."""

from collections.abc import Iterator, Sequence

from . import delimited, json_lines, parquet
from .source import FileSplit, Layout, Rows

READERS = {"delimited": delimited.read, "json_lines": json_lines.read, "parquet": parquet.read}


def read_rows(split: FileSplit, layout: Layout, wanted: Sequence[int]) -> Iterator[Rows]:
    """Blocks of rows, with the cells of the wanted columns."""
    return READERS[layout.format](split, layout, sorted(set(wanted)))
