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

# A number with a point comes as bytes, to tell it from text, which a decimal mark applies to.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str.encode, parse_constant=str)
_KEY = re.compile(r'"((?:[^"\\]|\\.)*+)"\s*:')


def read(split: FileSplit, layout: Layout, wanted: Sequence[int]) -> Iterator[Rows]:
    for lines in line_blocks(split.location, layout.encoding):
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


def all_keys(location: Location, encoding: str) -> tuple[str, ...]:
    """The keys of the whole file. Spellings that differ in case and share no line are one."""
    names: dict[str, None] = {}
    looked_at: set[str] = set()
    for lines in filter(None, line_blocks(location, encoding)):
        # Parsing is slow, so only a block with something new that looks like a key is parsed.
        candidates = set(_KEY.findall("\n".join(lines)))
        if names and candidates <= looked_at:
            continue
        objects = [parse(line) for line in lines]
        if not names and 2 * objects.count(None) > len(objects):
            raise UnreadableFile(
                "is not JSON Lines. Write one object to a line, with no list around."
            )
        for keys in dict.fromkeys(tuple(members or ()) for members in objects):
            known = {name.casefold() for name in names.keys() - keys}
            names |= dict.fromkeys(key for key in keys if key.casefold() not in known)
        looked_at |= candidates - _nested_keys(objects)
    if not names:
        raise UnreadableFile("is empty.")
    return tuple(names)


def _nested_keys(objects: list[dict[str, Any] | None]) -> set[str]:
    """Keys of inner objects, which a later line may still have at its top."""
    inner = (value for members in objects for value in (members or {}).values())
    nested = [value for value in inner if type(value) in (dict, list)]
    return set(_KEY.findall(json.dumps(nested, default=bytes.decode)))


def parse(line: str) -> dict[str, Any] | None:
    """The line's object, or None if it holds anything else."""
    try:
        value = _DECODER.decode(line)
    except ValueError, RecursionError:
        return None
    return value if isinstance(value, dict) else None


def _rows(lines: list[str], layout: Layout, wanted: Sequence[int]) -> Rows:
    @cache
    def spellings(keys: tuple[str, ...]) -> list[str | None]:
        by_case = {key.casefold(): key for key in keys if key not in layout.keys}
        names = (layout.keys[position] for position in wanted)
        return [name if name in keys else by_case.get(name.casefold()) for name in names]

    rows, broken = [], {}
    for position, line in enumerate(lines):
        members: Any = parse(line)
        if members is None:
            broken[position] = "not a JSON object"
        else:
            rows.append([members.get(key) for key in spellings(tuple(members))])
    cells, is_typed = {}, {}
    for column, position in enumerate(wanted):
        cells[position] = pa.array([_text(row[column]) for row in rows], pa.string())
        is_typed[position] = pa.array([type(row[column]) is bytes for row in rows], pa.bool_())
    return Rows(
        len(lines), cells, lambda positions: [lines[p] for p in positions], broken, is_typed
    )


def _text(value: Any) -> bytes | None:
    if value is None or type(value) is bytes:
        return value
    text = value if isinstance(value, str) else json.dumps(value, default=bytes.decode)
    if len(text) > MOST_CELL_BYTES:
        raise too_long("cell")
    return text.encode(errors="replace")
