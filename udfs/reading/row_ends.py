"""Finds where the rows of delimited text end, so that a file can be cut and every row counted.

pyarrow splits the cells. It cannot say where a row ends, and lets one stray quote swallow the
rows after it; here such a quote spoils its own row only.
"""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..compiled import compiled
from .source import MIB, MOST_CELL_BYTES, MOST_ROW_BYTES, Layout, too_long

LF, CR, TAB, SPACE, QUOTE, ZERO, NINE, MINUS = b'\n\r\t "09-'
EMPTY, NUMBER, PROSE, TEXT = range(4)
BLANK, STRAY_QUOTE, LONG_CELL, UNFINISHED = 0, -1, -2, -3
FARTHEST_CLOSING_QUOTE = 8 * MIB


class Block(NamedTuple):
    """Whole rows: their bytes, where each ends, and how many cells each has."""

    text: np.ndarray
    ends: np.ndarray
    widths: np.ndarray  # or BLANK, or STRAY_QUOTE


def blocks_of(chunks: Iterable[bytes], layout: Layout) -> Iterator[Block]:
    """We wrote a sheet's CSV ourselves, so none of its quotes is stray."""
    return blocks(chunks, layout.separator, 0 if layout.is_sheet else layout.width)


def blocks(chunks: Iterable[bytes], separator: str, row_width: int = 0) -> Iterator[Block]:
    """Regroup bytes, cut anywhere, into blocks of whole rows, which should have `row_width`."""
    rest = np.empty(0, np.uint8)
    for chunk in chain(filter(None, chunks), [b""]):
        text = np.concatenate([rest, np.frombuffer(chunk, np.uint8)])
        ends, widths = _scan(text, ord(separator), row_width, not chunk)
        used = ends[-1] if len(ends) else 0
        rest = text[used:]
        if len(rest) > MOST_ROW_BYTES:
            raise too_long("row")
        if (widths == LONG_CELL).any():
            raise too_long("cell")
        if used:
            yield Block(text[:used], ends, widths)


@compiled
def _is_padding(byte: int, separator: int) -> bool:
    return ((byte == SPACE) | (byte == TAB)) & (byte != separator)


@compiled
def _scan(
    text: np.ndarray, separator: int, row_width: int, is_last: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The end and width of each row that is certainly whole."""
    size = len(text)
    ends, widths = np.empty(size, np.int32), np.empty(size, np.int32)
    rows = at = 0
    while at < size:
        end, width = _plain_row(text, at, separator)
        if width == UNFINISHED:
            end, width = _any_row(text, at, separator, row_width, is_last)
        if width == UNFINISHED or (end == size and not is_last):
            break
        at = min(end + 1, size)
        if at < size and text[end] == CR and text[at] == LF:
            at += 1
        ends[rows], widths[rows] = at, width
        rows += 1
    return ends[:rows], widths[:rows]


@compiled
def _plain_row(text: np.ndarray, start: int, separator: int) -> tuple[int, int]:
    """Most rows have no quote, and then counting separators takes no branch per cell."""
    width = 1
    if text[start] > QUOTE and text[start] != separator:
        for at in range(start, min(len(text), start + MOST_CELL_BYTES)):
            byte = text[np.uint64(at)]
            width += byte == separator
            if byte <= QUOTE:
                if byte == QUOTE:
                    break
                if (byte == LF) | (byte == CR):
                    return at, width
    return start, UNFINISHED


@compiled
def _any_row(
    text: np.ndarray, at: int, separator: int, row_width: int, is_last: bool
) -> tuple[int, int]:
    """Where the row's last cell ends, and its width."""
    size, width, content, fault, row = len(text), 0, False, 0, at
    while True:
        start = at
        width += 1
        while at < size and _is_padding(text[at], separator):
            at += 1
        if at < size and text[at] == QUOTE and not fault:
            closing = _closing_quote(text, at + 1, separator, is_last)
            if closing >= 0 and row_width > 1 and _line_end(text, at, closing) < closing:
                if _line_end(text, closing, size) == size and not is_last:
                    closing = UNFINISHED
                elif _holds_rows(text, row, at, closing, separator, width, row_width):
                    closing = STRAY_QUOTE
            if closing == UNFINISHED:
                return at, UNFINISHED
            if closing == STRAY_QUOTE:
                fault = STRAY_QUOTE
            else:
                # pyarrow honours a quote only as a cell's first byte: move padding inside it.
                text[at], text[start] = text[start], QUOTE
                content |= closing > at + 1
                at = closing + 1
        unquoted = at
        while at < size and not _ends_cell(text[np.uint64(at)], separator):
            at += 1
        content |= at > unquoted and not _is_padding(text[unquoted], separator)
        if at - start > MOST_CELL_BYTES:
            fault = LONG_CELL
        if at == size or text[at] != separator:
            return at, fault if fault else width * content
        at += 1


@compiled
def _ends_cell(byte: int, separator: int) -> bool:
    return (byte == separator) | (byte == LF) | (byte == CR)


@compiled
def _closing_quote(text: np.ndarray, start: int, separator: int, is_last: bool) -> int:
    """Where the quoted cell closes. Only spaces may stand between there and the cell's end."""
    at, size = start, len(text)
    while at < size:
        if at - start > FARTHEST_CLOSING_QUOTE:
            return STRAY_QUOTE
        if text[at] != QUOTE:
            at += 1
        elif at + 1 < size and text[at + 1] == QUOTE:
            at += 2
        else:
            after = at + 1
            while after < size and _is_padding(text[after], separator):
                after += 1
            if after == size:
                return at if is_last else UNFINISHED
            return at if _ends_cell(text[after], separator) else STRAY_QUOTE
    return STRAY_QUOTE if is_last else UNFINISHED


@compiled
def _holds_rows(
    text: np.ndarray, row: int, opening: int, closing: int, separator: int, column: int, width: int
) -> bool:
    """Whether the lines of a quoted cell are rows of the table, caught between two stray quotes.

    Such a line has the table's width, and starts and ends as the line of the opening quote does.
    """
    end = _line_end(text, opening, closing)
    first_width = column + np.count_nonzero(text[opening:end] == separator)
    first, last = _kind(text[row], separator), _last_cells_kind(text, row, end, separator)
    lines = rows = 0
    while end < closing:
        start = end + 1
        end = _line_end(text, start, len(text))
        if end > start:
            lines += 1
            starts_alike = column == 1 or _are_alike(first, _kind(text[start], separator))
            ends_alike = column == width or _are_alike(
                last, _last_cells_kind(text, start, end, separator)
            )
            fits = np.count_nonzero(text[start:end] == separator) + 1 == width
            rows += fits and starts_alike and ends_alike
    return 2 * rows > lines and (rows > 1 or first_width == width)


@compiled
def _line_end(text: np.ndarray, at: int, stop: int) -> int:
    while at < stop and text[at] != LF and text[at] != CR:
        at += 1
    return at


@compiled
def _kind(first_byte: int, separator: int) -> int:
    """Of a cell: empty, a number, words that go on after a comma, or other text."""
    if _ends_cell(first_byte, separator):
        return EMPTY
    if ZERO <= first_byte <= NINE or first_byte == MINUS:
        return NUMBER
    return PROSE if first_byte == SPACE else TEXT


@compiled
def _last_cells_kind(text: np.ndarray, start: int, end: int, separator: int) -> int:
    at = end
    while at > start and text[at - 1] != separator:
        at -= 1
    return _kind(text[at], separator) if at < end else EMPTY


@compiled
def _are_alike(kind: int, other: int) -> bool:
    return kind == other or (EMPTY in (kind, other) and PROSE not in (kind, other))
