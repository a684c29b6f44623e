"""Finds a file's separator and header, whatever stands above it."""

import codecs
import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from ...udfs.names import bare
from ...udfs.reading import json_lines
from ...udfs.reading.parquet import open_parquet
from ...udfs.reading.row_ends import blocks
from ...udfs.reading.source import (
    MIB,
    MOST_COLUMNS,
    Format,
    Layout,
    Location,
    UnreadableFile,
    not_text,
)
from ...udfs.reading.text import text_chunks
from ..task.columns import Source

SEPARATORS = (",", ";", "\t", "|", " ")
TOP_ROWS = 60
HEAD_BYTES = 4 * MIB


@dataclass(frozen=True)
class TopRow:
    """One of a file's first rows, as one separator would split it."""

    separator: str
    cells: list[str]
    end: int
    has_usual_width: bool


def find_layout(
    location: Location, format: Format, source: Source, wanted: Sequence[str]
) -> Layout:
    """How a file holds its table. Its header is the row that has most of the wanted names."""
    if format == "parquet":
        with open_parquet(location) as file:
            layout = Layout(format, tuple(file.schema_arrow.names))
    elif format == "json_lines":
        layout = Layout(format, _json_keys(location, source.encoding), encoding=source.encoding)
    else:
        layout = delimited_layout(top_rows(location, source), source, wanted)
    if len(layout.names) > MOST_COLUMNS:
        raise UnreadableFile(f"has {len(layout.names):,} columns; the limit is {MOST_COLUMNS:,}.")
    names = (name if bare(name) else f"column_{at}" for at, name in enumerate(layout.names, 1))
    return replace(layout, names=tuple(names))


def top_rows(location: Location, source: Source) -> list[TopRow]:
    """The first rows under every separator that the file may have. The first is an empty one."""
    head = b""
    for chunk in text_chunks(location, source.encoding):
        if len(head := (head + chunk)[:HEAD_BYTES]) == HEAD_BYTES:
            break
    else:
        head += b"\n"  # so that the last row is whole
    start = len(codecs.BOM_UTF8) * head.startswith(codecs.BOM_UTF8)
    separators = [source.separator] if source.separator else SEPARATORS
    rows = [row for s in separators for row in _split(head[start:], start, s, source.encoding)]
    if not rows:
        raise UnreadableFile("is empty.")
    return [TopRow(separators[0], [], start, False), *rows]


def delimited_layout(top: list[TopRow], source: Source, wanted: Sequence[str]) -> Layout:
    sought = {bare(name) for name in (*wanted, *source.names)}

    def likeness(row: TopRow) -> tuple[int, bool, bool, int]:
        is_filled = 2 * sum(map(bool, row.cells)) > len(row.cells)
        found = len(sought.intersection(map(bare, row.cells)))
        return found, row.has_usual_width, is_filled, len(row.cells)

    header = max(top, key=likeness)
    if source.names and 2 * likeness(header)[0] <= len(source.names):
        return headerless_layout(top, source.names, source.encoding)
    return Layout("delimited", tuple(header.cells), header.separator, source.encoding, header.end)


def headerless_layout(top: list[TopRow], names: Sequence[str], encoding: str) -> Layout:
    fitting = Counter(row.separator for row in top if len(row.cells) == len(names))
    if not fitting:
        raise UnreadableFile(
            f"has no header, and rows of {len(widest_row(top).cells)} cells "
            f"where the task's source.names has {len(names)}."
        )
    return Layout("delimited", tuple(names), fitting.most_common(1)[0][0], encoding, top[0].end)


def widest_row(top: list[TopRow]) -> TopRow:
    """The first row of the table, under the separator that splits it best."""
    return max(top, key=lambda row: (row.has_usual_width, len(row.cells)))


def _split(head: bytes, start: int, separator: str, encoding: str) -> Iterator[TopRow]:
    if not (block := next(blocks([head], separator), None)):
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


def _json_keys(location: Location, encoding: str) -> tuple[str, ...]:
    lines = (
        line for block in islice(json_lines.line_blocks(location, encoding), 2) for line in block
    )
    objects = [json_lines.parse(line) for line in lines]
    if not objects:
        raise UnreadableFile("is empty.")
    if 2 * objects.count(None) > len(objects):
        raise UnreadableFile("is not JSON Lines. Write one object to a line, with no list around.")
    keys = dict.fromkeys(key for members in objects for key in members or ())
    return tuple({key.casefold(): key for key in keys}.values())
