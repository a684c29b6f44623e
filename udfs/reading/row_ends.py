"""Finds where the rows of delimited text end, so that a file can be cut and every row counted.

The libraries' parsers cannot say where a row ends, and let one stray quote swallow the rows after
it. Here such a quote spoils its own row only.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..arrow import empty_array
from ..compiled import compiled, without_allocation
from ..location import MIB
from .source import MOST_CELL_BYTES, MOST_ROW_BYTES, Layout, too_long
from .stray_quotes import holds_rows, line_end

LF, CR, TAB, SPACE, QUOTE = b'\n\r\t "'
BLANK, STRAY_QUOTE, LONG_CELL, UNFINISHED = 0, -1, -2, -3
FARTHEST_CLOSING_QUOTE = 8 * MIB
STRIDE = 32  # bytes that are tested at once


class Block(NamedTuple):
    """A run of whole rows: their bytes, where each ends, and how many cells each has."""

    text: np.ndarray
    ends: np.ndarray
    widths: np.ndarray  # or BLANK, or STRAY_QUOTE

    @property
    def starts(self) -> np.ndarray:
        return np.append(np.int32(0), self.ends[:-1])

    def row_texts(self) -> pa.Array:
        """Return each row's bytes, without copying them."""
        offsets = np.append(np.int32(0), self.ends)
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self.text)]
        return pa.Array.from_buffers(pa.binary(), len(self.ends), buffers)


def joined(blocks: Sequence[Block]) -> Block:
    sizes = np.cumsum([0, *(len(block.text) for block in blocks[:-1])], dtype=np.int32)
    moved = (
        block._replace(ends=block.ends + size) for block, size in zip(blocks, sizes, strict=True)
    )
    return Block(*map(np.concatenate, zip(*moved, strict=True)))


def blocks_of(chunks: Iterable[bytes], layout: Layout) -> Iterator[Block]:
    """Regroup a file's bytes into blocks of whole rows.

    The CSV of a sheet is written by Nightscore, so its quoted cells are never taken for rows.
    """
    return blocks(chunks, layout.separator, 0 if layout.is_sheet else layout.width)


def blocks(chunks: Iterable[bytes], separator: str, row_width: int = 0) -> Iterator[Block]:
    """Regroup arbitrary chunks of bytes into blocks of whole rows.

    `row_width` is the expected number of cells, which helps to spot rows between two stray quotes.
    """
    rest = np.empty(0, np.uint8)
    for given in chain(filter(None, chunks), [b""]):
        chunk = b"\n" if len(rest) and not given else given  # so that the last row has an end too
        text = empty_array((len(rest) + len(chunk),), np.uint8)
        np.concatenate([rest, np.frombuffer(chunk, np.uint8)], out=text)
        ends, widths = _scan(text, ord(separator), row_width, not given)
        used = ends[-1] if len(ends) else 0
        rest = text[used:]
        if len(rest) > MOST_ROW_BYTES:
            raise too_long("row")
        if (widths == LONG_CELL).any():
            raise too_long("cell")
        if used:
            yield Block(text[:used], ends, widths)


@without_allocation
def _is_padding(byte: int, separator: int) -> bool:
    return ((byte == SPACE) | (byte == TAB)) & (byte != separator)


@compiled
def _scan(
    text: np.ndarray, separator: int, row_width: int, is_last: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the end offset and the width of each row that is certainly complete."""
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
    return ends[:rows].copy(), widths[:rows].copy()


@without_allocation
def _plain_row(text: np.ndarray, start: int, separator: int) -> tuple[int, int]:
    """Return the end and width of a row with no quote, or UNFINISHED for any other row.

    Most rows have no quote, and then counting separators takes no branch per cell.
    """
    width = 1
    if text[start] > QUOTE and text[start] != separator:
        passed, stop = start, min(len(text), start + MOST_CELL_BYTES)
        while passed + STRIDE <= stop:
            separators = specials = np.uint8(0)
            for offset in range(STRIDE):
                byte = text[np.uint64(passed + offset)]
                separators = np.uint8(separators + (byte == separator))
                specials = np.uint8(specials | (byte == QUOTE) | (byte == LF) | (byte == CR))
            if specials:
                break
            passed, width = passed + STRIDE, width + separators
        for at in range(passed, stop):
            byte = text[np.uint64(at)]
            width += byte == separator
            if byte <= QUOTE:
                if byte == QUOTE:
                    break
                if (byte == LF) | (byte == CR):
                    return at, width
    return start, UNFINISHED


@without_allocation
def _any_row(
    text: np.ndarray, at: int, separator: int, row_width: int, is_last: bool
) -> tuple[int, int]:
    """Return the end and width of any row, with quoted cells or without."""
    size, width, content, fault, row = len(text), 0, False, 0, at
    while True:
        start = at
        width += 1
        while at < size and _is_padding(text[at], separator):
            at += 1
        if at < size and text[at] == QUOTE and not fault:
            closing = _closing_quote(text, at + 1, separator, is_last)
            if closing >= 0 and row_width > 1 and line_end(text, at, closing) < closing:
                if line_end(text, closing, size) == size and not is_last:
                    closing = UNFINISHED
                elif holds_rows(text, row, at, closing, separator, width, row_width):
                    closing = STRAY_QUOTE
            if closing == UNFINISHED:
                return at, UNFINISHED
            if closing == STRAY_QUOTE:
                fault = STRAY_QUOTE
            else:
                # A quote counts later only as a cell's first byte: move padding inside it.
                text[at], text[start] = text[start], QUOTE
                content |= closing > at + 1
                at = closing + 1
        unquoted = at
        while at < size and not ends_cell(text[np.uint64(at)], separator):
            at += 1
        content |= at > unquoted and not _is_padding(text[unquoted], separator)
        if at - start > MOST_CELL_BYTES:
            fault = LONG_CELL
        if at == size or text[at] != separator:
            return at, fault if fault else width * content
        at += 1


@without_allocation
def ends_cell(byte: int, separator: int) -> bool:
    return (byte == separator) | (byte == LF) | (byte == CR)


@without_allocation
def _closing_quote(text: np.ndarray, start: int, separator: int, is_last: bool) -> int:
    """Return the offset of the quote that closes a cell, or STRAY_QUOTE, or UNFINISHED.

    Only padding may stand between the closing quote and the cell's end.
    """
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
            return at if ends_cell(text[after], separator) else STRAY_QUOTE
    return STRAY_QUOTE if is_last else UNFINISHED
