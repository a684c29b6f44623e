"""Splits well-formed rows of delimited text into cells, and parses plain numbers on the way.

Most cells of a risk table are such numbers, and making text of them first costs five times more.
"""

import numpy as np

from ..compiled import without_allocation
from .row_ends import QUOTE, ends_cell

Offset = np.uint64  # since Numba checks each signed index for being negative
ONE = np.uint64(1)
ZERO, MINUS = b"0-"
EMPTY, WHOLE, FRACTION, OTHER = range(4)
NO_SLOT = -1
# Up to here the digits and the power of ten are exact doubles, so one division rounds correctly.
MOST_DIGITS, LARGEST_DIGITS = 18, 2**53
POWERS_OF_TEN = 10.0 ** np.arange(MOST_DIGITS + 1)
SIGNS = np.array([1.0, -1.0])  # a branch on the sign could not be predicted


@without_allocation
def split_cells(
    text: np.ndarray,
    row_starts: np.ndarray,
    separator: int,
    decimal_mark: int,
    slots: np.ndarray,
    starts: np.ndarray,
    numbers: np.ndarray,
    kinds: np.ndarray,
) -> bool:
    """Fill `starts`, by column and row, with where each cell starts, and where one more would.

    Each row must have been scanned, and must have its line end. A column with a slot also gets a
    row of `numbers`, and of `kinds` to say which of them count.
    Return whether any quoted cell holds the separator.
    """
    has_separator = False
    for row in range(len(row_starts)):
        at = np.uint64(row_starts[row])
        for column in range(len(slots)):
            starts[column, row], kind, end = at, OTHER, at
            if slots[column] != NO_SLOT:
                kind, number, end = _parse_number(text, at, separator, decimal_mark)
                slot = np.uint64(slots[column])
                numbers[slot, row], kinds[slot, row] = number, kind
            if kind == OTHER:
                end, holds_separator = _cell_end(text, at, separator)
                has_separator |= holds_separator
            at = end + ONE
        starts[len(slots), row] = at
    return has_separator


@without_allocation
def _parse_number(
    text: np.ndarray, at: Offset, separator: int, mark: int
) -> tuple[int, float, Offset]:
    """Return the cell's kind and, unless that is OTHER, its value and its end."""
    is_quoted = text[at] == QUOTE
    at += np.uint64(is_quoted)
    is_negative = text[at] == MINUS
    first = at + np.uint64(is_negative)
    digits, at = _more_digits(np.uint64(0), text, first)
    count, places, has_mark = at - first, np.uint64(0), text[at] == mark
    if has_mark:
        first = at + ONE
        digits, at = _more_digits(digits, text, first)
        places = at - first
    if is_quoted:
        if text[at] != QUOTE:
            return OTHER, 0.0, at
        at += ONE
    if not ends_cell(text[at], separator):
        return OTHER, 0.0, at
    if not count + places:
        return (OTHER if has_mark or is_negative else EMPTY), 0.0, at
    if count + places > MOST_DIGITS or digits >= LARGEST_DIGITS:
        return OTHER, 0.0, at
    number = np.int64(digits) / POWERS_OF_TEN[places] * SIGNS[np.uint64(is_negative)]
    return WHOLE + has_mark, number, at


@without_allocation
def _more_digits(digits: Offset, text: np.ndarray, at: Offset) -> tuple[Offset, Offset]:
    while np.uint8(text[at] - ZERO) < 10:
        digits = np.uint64(10) * digits + np.uint64(text[at] - ZERO)
        at += ONE
    return digits, at


@without_allocation
def _cell_end(text: np.ndarray, at: Offset, separator: int) -> tuple[Offset, bool]:
    """Return where a cell ends, and whether its quotes enclose a separator."""
    holds_separator = False
    while text[at] == QUOTE:  # a doubled quote closes the cell and opens it again
        at += ONE
        while text[at] != QUOTE:
            holds_separator |= text[at] == separator
            at += ONE
        at += ONE
    while not ends_cell(text[at], separator):
        at += ONE
    return at, holds_separator


@without_allocation
def copy_cells(
    text: np.ndarray,
    starts: np.ndarray,
    next_starts: np.ndarray,
    offsets: np.ndarray,
    data: np.ndarray,
) -> None:
    """Fill an Arrow array's offsets and data with one column's cells, without their quotes."""
    size = np.uint64(0)
    offsets[0] = 0
    for row in range(len(starts)):
        at, stop = np.uint64(starts[row]), np.uint64(next_starts[row] - 1)
        if at < stop and text[at] == QUOTE:
            at += ONE
            while at < stop:
                if text[at] == QUOTE:
                    at += ONE
                    if at == stop or text[at] != QUOTE:
                        break
                data[size] = text[at]
                size, at = size + ONE, at + ONE
        while at < stop:
            data[size] = text[at]
            size, at = size + ONE, at + ONE
        offsets[row + 1] = size
