"""Reads a split of a file in any format."""

from collections.abc import Iterator, Sequence

from . import delimited, json_lines, parquet
from .source import NO_NUMBERS, FileSplit, Layout, NumberColumns, Rows


def read_rows(
    split: FileSplit,
    layout: Layout,
    column_positions: Sequence[int],
    numbers: NumberColumns = NO_NUMBERS,
) -> Iterator[Rows]:
    """Yield the split's rows in blocks, with the cells of the columns at the given positions."""
    positions = sorted(set(column_positions))
    if layout.format == "delimited":
        return delimited.read(split, layout, positions, numbers)
    reader = parquet if layout.format == "parquet" else json_lines
    return reader.read(split, layout, positions)
