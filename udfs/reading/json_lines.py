"""Reads one JSON object per line. Numbers are taken as text, so that no digit is lost."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Any

import pyarrow as pa

from ..errors import UnreadableFile
from ..location import Location
from .source import MOST_CELL_BYTES, MOST_ROW_BYTES, FileSplit, Layout, Rows, not_text, too_long
from .text import text_chunks

# Floats are decoded as bytes to tell them from strings, to which the file's decimal mark applies.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str.encode, parse_constant=str)
_KEY = re.compile(r'"((?:[^"\\]|\\.)*+)"\s*:')


def read(split: FileSplit, layout: Layout, column_positions: Sequence[int]) -> Iterator[Rows]:
    for lines in line_blocks(split.location, layout.encoding):
        yield _parse_block(lines, layout, column_positions)


def line_blocks(location: Location, encoding: str) -> Iterator[list[str]]:
    """Yield the lines that are not blank, a block at a time."""
    rest = b""
    for chunk in chain(text_chunks(location, encoding), [b"\n"]):
        *lines, rest = (rest + chunk).split(b"\n")
        if len(rest) > MOST_ROW_BYTES:
            raise too_long("row")
        try:
            stripped = (line.decode("utf-8-sig").strip() for line in lines)
            yield [line for line in stripped if line]
        except UnicodeError:
            raise not_text(encoding) from None


def all_keys(location: Location, encoding: str) -> tuple[str, ...]:
    """Return the top-level keys of the whole file, in order of appearance.

    Keys that differ only in case count as one, unless they occur on the same line.
    """
    names: dict[str, None] = {}
    seen: set[str] = set()
    for lines in filter(None, line_blocks(location, encoding)):
        # Parsing is slow, so only a block with something new that looks like a key is parsed.
        candidates = set(_KEY.findall("\n".join(lines)))
        if names and candidates <= seen:
            continue
        objects = [parse(line) for line in lines]
        if not names and 2 * objects.count(None) > len(objects):
            raise UnreadableFile(
                "is not JSON Lines. Write one object to a line, with no list around."
            )
        for keys in dict.fromkeys(tuple(members or ()) for members in objects):
            known = {name.casefold() for name in names.keys() - keys}
            names |= dict.fromkeys(key for key in keys if key.casefold() not in known)
        seen |= candidates - _nested_keys(objects)
    if not names:
        raise UnreadableFile("is empty.")
    return tuple(names)


def _nested_keys(objects: list[dict[str, Any] | None]) -> set[str]:
    """Return the keys of inner objects. A later line may still use them at its top level."""
    inner = (value for members in objects for value in (members or {}).values())
    nested = [value for value in inner if type(value) in (dict, list)]
    return set(_KEY.findall(json.dumps(nested, default=bytes.decode)))


def parse(line: str) -> dict[str, Any] | None:
    """Return the line's JSON object, or None if the line holds anything else."""
    try:
        value = _DECODER.decode(line)
    except ValueError, RecursionError:
        return None
    return value if isinstance(value, dict) else None


def _parse_block(lines: list[str], layout: Layout, column_positions: Sequence[int]) -> Rows:
    @cache
    def spellings(keys: tuple[str, ...]) -> list[str | None]:
        """Return the key under which a line with these keys holds each requested column."""
        by_case = {key.casefold(): key for key in keys if key not in layout.keys}
        names = (layout.keys[position] for position in column_positions)
        return [name if name in keys else by_case.get(name.casefold()) for name in names]

    rows, broken = [], {}
    for position, line in enumerate(lines):
        members: Any = parse(line)
        if members is None:
            broken[position] = "not a JSON object"
        else:
            rows.append([members.get(key) for key in spellings(tuple(members))])
    cells, is_typed = {}, {}
    for column, position in enumerate(column_positions):
        cells[position] = pa.array([_cell_text(row[column]) for row in rows], pa.string())
        is_typed[position] = pa.array([type(row[column]) is bytes for row in rows], pa.bool_())
    return Rows(
        len(lines), cells, lambda positions: [lines[p] for p in positions], broken, is_typed
    )


def _cell_text(value: Any) -> bytes | None:
    if value is None or type(value) is bytes:
        return value
    text = value if isinstance(value, str) else json.dumps(value, default=bytes.decode)
    if len(text) > MOST_CELL_BYTES:
        raise too_long("cell")
    return text.encode(errors="replace")
