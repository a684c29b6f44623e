"""Finds a file's separator and header, whatever stands above it."""

import codecs
import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...udfs.errors import UnreadableFile
from ...udfs.location import MIB, Location
from ...udfs.names import bare
from ...udfs.reading import json_lines
from ...udfs.reading.parquet import open_parquet
from ...udfs.reading.row_ends import blocks
from ...udfs.reading.source import MOST_COLUMNS, Format, Layout, not_text
from ...udfs.reading.text import read_head
from ..task.columns import Source

SEPARATORS = (",", ";", "\t", "|", " ")
TOP_ROWS = 60
LONGEST_NAME = 2000
HEAD_BYTES = 4 * MIB


@dataclass(frozen=True)
class TopRow:
    """One of a file's first rows, as one separator would split it."""

    separator: str
    cells: list[str]
    end: int
    has_usual_width: bool


class _HeaderScore(NamedTuple):
    """How much a row looks like the header. Scores compare field by field."""

    matching_names: int
    has_usual_width: bool
    is_mostly_filled: bool
    width: int


def find_layout(
    location: Location, format: Format, source: Source, column_names: Sequence[str]
) -> Layout:
    """Work out a file's layout. Its header is the row that has most of the column names."""
    if format == "parquet":
        with open_parquet(location) as file:
            layout = Layout(format, tuple(file.schema_arrow.names))
    elif format == "json_lines":
        keys = json_lines.all_keys(location, source.encoding)
        layout = Layout(format, keys, encoding=source.encoding, keys=keys)
    else:
        layout = delimited_layout(top_rows(location, source), source, column_names)
    if len(layout.names) > MOST_COLUMNS:
        raise UnreadableFile(f"has {len(layout.names):,} columns; the limit is {MOST_COLUMNS:,}.")
    names = (name if bare(name) else f"column_{at}" for at, name in enumerate(layout.names, 1))
    return replace(layout, names=tuple(names))


def top_rows(location: Location, source: Source) -> list[TopRow]:
    """Return the file's first rows, split by each separator that it may have.

    The list starts with an empty row, which ends where the file's text begins.
    """
    head = read_head(location, source.encoding, HEAD_BYTES)
    if len(head) < HEAD_BYTES:
        head += b"\n"  # so that the last row is whole
    start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
    separators = [source.separator] if source.separator else SEPARATORS
    rows = [
        row
        for separator in separators
        for row in _split(head[start:], start, separator, source.encoding)
    ]
    if not rows:
        raise UnreadableFile("is empty.")
    return [TopRow(separators[0], [], start, has_usual_width=False), *rows]


def delimited_layout(top: list[TopRow], source: Source, column_names: Sequence[str]) -> Layout:
    sought = {bare(name) for name in (*column_names, *source.names)}

    def score(row: TopRow) -> _HeaderScore:
        return _HeaderScore(
            matching_names=len(
                sought & {bare(cell) for cell in row.cells if len(cell) < LONGEST_NAME}
            ),
            has_usual_width=row.has_usual_width,
            is_mostly_filled=2 * sum(map(bool, row.cells)) > len(row.cells),
            width=len(row.cells),
        )

    header = max(top, key=score)
    if source.names and 2 * score(header).matching_names <= len(source.names):
        return headerless_layout(top, source.names, source.encoding)
    rows = [row for row in top if row.separator == header.separator and row.end > header.end]
    names, width = header.cells, _usual_width(rows) or len(header.cells)
    if not any(names[width:]):  # the header alone ends in a separator
        names = names[:width]
    padding = padding_of(rows, len(names))
    return Layout("delimited", tuple(names), header.separator, source.encoding, header.end, padding)


def headerless_layout(top: list[TopRow], names: Sequence[str], encoding: str) -> Layout:
    width = len(names)
    fitting = Counter(
        row.separator for row in top if len(row.cells) >= width and not any(row.cells[width:])
    )
    if not fitting:
        raise UnreadableFile(
            f"has no header, and rows of {len(widest_row(top).cells)} cells "
            f"where the task's source.names has {len(names)}."
        )
    separator = fitting.most_common(1)[0][0]
    padding = padding_of([row for row in top[1:] if row.separator == separator], width)
    return Layout("delimited", tuple(names), separator, encoding, top[0].end, padding)


def _usual_width(rows: list[TopRow]) -> int:
    """Return the width that more than half of the rows have, or 0 if there is none."""
    widths = Counter(len(row.cells) for row in rows)
    return next((width for width, count in widths.items() if 2 * count > len(rows)), 0)


def padding_of(rows: list[TopRow], named: int) -> int:
    """Return how many empty cells the rows have beyond the named ones.

    It holds for the whole file, since a single row with one more has more likely been shifted.
    """
    width = _usual_width(rows)
    beyond = (cell for row in rows if len(row.cells) == width for cell in row.cells[named:])
    return 0 if any(beyond) else max(width - named, 0)


def widest_row(top: list[TopRow]) -> TopRow:
    """Return the table's first row, under the separator that splits it best."""
    return max(top, key=lambda row: (row.has_usual_width, len(row.cells)))


def _split(head: bytes, start: int, separator: str, encoding: str) -> Iterator[TopRow]:
    block = next(blocks([head], separator), None)
    if not block:
        return
    filled = np.flatnonzero(block.widths > 0)[:TOP_ROWS].tolist()
    widths = Counter(block.widths[filled].tolist())
    for row in filled:
        end = int(block.ends[row])
        text = block.text[block.ends[row - 1] if row else 0 : end].tobytes()
        try:
            cells = next(csv.reader([text.decode()], delimiter=separator))
        except UnicodeError:
            raise not_text(encoding) from None
        except csv.Error:  # a cell too long to be a name
            continue
        is_usual = widths[len(cells)] == max(widths.values())
        yield TopRow(separator, [cell.strip() for cell in cells], start + end, is_usual)
