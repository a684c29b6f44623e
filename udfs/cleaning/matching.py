"""Trims cells, and matches them to the values that a task declares."""

from collections.abc import Callable, Sequence
from functools import cache

import pyarrow as pa

from ..arrow import pc
from .numbers import plain_numbers, to_doubles


def unwrapped(cells: pa.Array) -> pa.Array:
    """Trim cells, and drop the `="007"` or `'007` wrapper that keeps zeros in a spreadsheet."""
    text = pc.utf8_trim_whitespace(cells)
    if pc.any(pc.or_(pc.starts_with(text, '="'), pc.starts_with(text, "'"))).as_py():
        text = pc.replace_substring_regex(text, r'^="\s*([^"]*?)\s*"$|^\'(\d+)$', r"\1\2")
    return text


def find_declared(
    text: pa.Array, plain: Callable[[], pa.Array], declared: Sequence[str]
) -> pa.Array:
    """Return each text's index in `declared`: as spelled, else in any case, else by value.

    `plain` returns the texts as plain numbers. It is called only if a declared value is a number.
    """
    words, lower_words, numbers = _as_arrays(tuple(declared))
    position = pc.coalesce(pc.index_in(text, words), pc.index_in(pc.utf8_lower(text), lower_words))
    if numbers.null_count == len(numbers):
        return position
    return pc.coalesce(position, pc.index_in(to_doubles(plain()), numbers, skip_nulls=True))


@cache
def _as_arrays(declared: tuple[str, ...]) -> tuple[pa.Array, pa.Array, pa.Array]:
    """Return the declared values as written, in lower case, and as numbers."""
    words = pa.array(declared, pa.string())
    return words, pc.utf8_lower(words), to_doubles(plain_numbers(words, "."))
