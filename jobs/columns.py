"""Formats rows as aligned text."""

from collections.abc import Iterable, Sequence
from numbers import Number


def aligned(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """Return a line for each row, with numbers aligned right and nothing cut off."""
    values = [headings, *rows]
    texts = [
        ["NULL" if cell is None else str(cell).replace("\n", r"\n") for cell in row]
        for row in values
    ]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    is_numeric = [
        any(isinstance(cell, Number) for cell in column) for column in zip(*values, strict=True)
    ]
    pattern = "  ".join(
        f"{{:{'>' if numeric else '<'}{width or ''}}}"
        for width, numeric in zip(widths, is_numeric, strict=True)
    )
    return [pattern.format(*row).rstrip() for row in texts]
