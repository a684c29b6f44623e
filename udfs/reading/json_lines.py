"""Reads one JSON object per line. Numbers are taken as text, so that no digit is lost."""

import json
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Any

import pyarrow as pa

from ..names import NameIndex
from .source import (
    MOST_CELL_BYTES,
    MOST_ROW_BYTES,
    Layout,
    Location,
    Piece,
    Rows,
    not_text,
    too_long,
)
from .text import text_chunks

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


def read(piece: Piece, layout: Layout, wanted: Sequence[int]) -> Iterator[Rows]:
    for lines in line_blocks(piece.location, layout.encoding):
        yield _rows(lines, layout, wanted)


def line_blocks(location: Location, encoding: str) -> Iterator[list[str]]:
    """The lines that are not blank, a block at a time."""
    rest = b""
    for chunk in chain(text_chunks(location, encoding), [b"\n"]):
        *lines, rest = (rest + chunk).split(b"\n")
        if len(rest) > MOST_ROW_BYTES:
            raise too_long("row")
        try:
            yield [text for line in lines if (text := line.decode("utf-8-sig").strip())]
        except UnicodeError:
            raise not_text(encoding) from None


def parse(line: str) -> dict[str, Any] | None:
    """The line's object, or None if it holds anything else."""
    try:
        value = _DECODER.decode(line)
    except ValueError, RecursionError:
        return None
    return value if isinstance(value, dict) else None


def _rows(lines: list[str], layout: Layout, wanted: Sequence[int]) -> Rows:
    index = NameIndex(layout.names)

    @cache
    def spellings(keys: tuple[str, ...]) -> list[str | None]:
        key_at = {position: key for key in keys for position in index.find(key)[:1]}
        return [key_at.get(position) for position in wanted]

    rows, broken = [], {}
    for position, line in enumerate(lines):
        members: Any = parse(line)
        if members is None:
            broken[position] = "not a JSON object"
        else:
            rows.append([_text(members.get(key)) for key in spellings(tuple(members))])
    cells = {
        position: pa.array([row[column] for row in rows], pa.string())
        for column, position in enumerate(wanted)
    }
    return Rows(len(lines), cells, lambda positions: [lines[p] for p in positions], broken)


def _text(value: Any) -> bytes | None:
    if value is None:
        return None
    text = value if isinstance(value, str) else json.dumps(value)
    if len(text) > MOST_CELL_BYTES:
        raise too_long("cell")
    return text.encode(errors="replace")
