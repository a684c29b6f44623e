"""Tells a quoted cell with line breaks from rows that two stray quotes happen to enclose."""

import numpy as np

from ..compiled import without_allocation

LF, CR, SPACE, ZERO, NINE, MINUS = b"\n\r 09-"
EMPTY, NUMBER, PROSE, TEXT = range(4)


@without_allocation
def holds_rows(
    text: np.ndarray, row: int, opening: int, closing: int, separator: int, column: int, width: int
) -> bool:
    """Return whether a quoted cell's lines are really table rows between two stray quotes.

    Such a line has the table's width, and starts and ends as the line of the opening quote does.
    """
    end = line_end(text, opening, closing)
    first_width = column + _count(text, opening, end, separator)
    first, last = _kind(text[row], separator), _last_cells_kind(text, row, end, separator)
    lines = rows = 0
    while end < closing:
        start = end + 1
        end = line_end(text, start, len(text))
        if end > start:
            lines += 1
            starts_alike = column == 1 or _are_alike(first, _kind(text[start], separator))
            ends_alike = column == width or _are_alike(
                last, _last_cells_kind(text, start, end, separator)
            )
            fits = _count(text, start, end, separator) + 1 == width
            rows += fits and starts_alike and ends_alike
    return 2 * rows > lines and (rows > 1 or first_width == width)


@without_allocation
def line_end(text: np.ndarray, at: int, stop: int) -> int:
    while at < stop and text[at] != LF and text[at] != CR:
        at += 1
    return at


@without_allocation
def _count(text: np.ndarray, start: int, end: int, separator: int) -> int:
    count = 0
    for byte in text[start:end]:
        count += byte == separator
    return count


@without_allocation
def _kind(first_byte: int, separator: int) -> int:
    """Classify a cell by its first byte: empty, a number, prose after a comma, or other text."""
    if first_byte == separator or first_byte in (LF, CR):
        return EMPTY
    if ZERO <= first_byte <= NINE or first_byte == MINUS:
        return NUMBER
    return PROSE if first_byte == SPACE else TEXT


@without_allocation
def _last_cells_kind(text: np.ndarray, start: int, end: int, separator: int) -> int:
    at = end
    while at > start and text[at - 1] != separator:
        at -= 1
    return _kind(text[at], separator) if at < end else EMPTY


@without_allocation
def _are_alike(kind: int, other: int) -> bool:
    return kind == other or (EMPTY in (kind, other) and PROSE not in (kind, other))
