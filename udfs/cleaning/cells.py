"""Cleans one column of one block, by the cheapest route that its cells and rule allow."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import pyarrow as pa

from ..arrow import NO_TEXT, pc, raw_doubles
from ..reading.source import Numbers
from .distinct import RESPELLED, DistinctCells
from .numbers import LARGEST_EXACT, plain_numbers, to_doubles
from .rule import ARROW_TYPES, NUMERIC_TYPES, TIME_TYPES, Rule, Spelling


@dataclass(frozen=True)
class Cleaned:
    values: pa.Array
    faults: pa.Array | None = None  # for each row, why it must be rejected, or null
    changes: Counter[str] = field(default_factory=Counter)


def clean(
    cells: pa.Array, rule: Rule, spelling: Spelling, is_typed: pa.Array | None = None
) -> Cleaned:
    """Type a column, applying its sentinels, recodes and limits in that order.

    `is_typed` marks the cells that the file holds as numbers, to which `spelling` does not apply.
    """
    if is_typed is not None and is_typed.true_count:
        return _clean_mixed(cells, rule, spelling, is_typed)
    if _needs_no_cleaning(cells, rule):
        return Cleaned(cells.cast(ARROW_TYPES[rule.type]))
    if pa.types.is_temporal(cells.type):
        return _clean_distinct(cells, replace(rule, format=None), spelling)
    if not pa.types.is_string(cells.type):
        spelling = replace(spelling, decimal=".")
    numbers = _as_numbers(cells) if takes_numbers(rule) and spelling.decimal == "." else None
    if numbers:
        return _clean_numbers(numbers, lambda: cells, rule, spelling, _clean_distinct)
    return _clean_distinct(cells, rule, spelling)


def takes_numbers(rule: Rule) -> bool:
    """Tell whether the rule leaves a plain number alone, but for sentinels and limits."""
    if set(rule.unit or "") & set("0123456789.,-"):
        return False
    is_numeric = rule.type in NUMERIC_TYPES and not (rule.recode or rule.allowed)
    return is_numeric or rule.type == "special"


def _needs_no_cleaning(cells: pa.Array, rule: Rule) -> bool:
    """Tell whether the cells are times or integers already, which the rule leaves alone."""
    is_time = pa.types.is_temporal(cells.type) and rule.type in TIME_TYPES
    is_integer = pa.types.is_signed_integer(cells.type) and rule.type in ("integer", "code")
    has_limits = (
        rule.min is not None or rule.max is not None or (rule.required and cells.null_count)
    )
    changes_values = rule.missing or rule.recode or rule.allowed or rule.unit
    return (is_time or is_integer) and not (has_limits or changes_values)


def clean_parsed(
    numbers: Numbers, cells: Callable[[], pa.Array], rule: Rule, spelling: Spelling
) -> Cleaned:
    """Clean a column whose plain numbers its reader has parsed. `cells` returns it as text."""
    return _clean_numbers(numbers, cells, rule, spelling, clean)


def _clean_distinct(cells: pa.Array, rule: Rule, spelling: Spelling) -> Cleaned:
    encoded = pc.fill_null(cells.cast(pa.string()), "").dictionary_encode()
    distinct = DistinctCells(encoded, rule, spelling)
    values = distinct.cleaned()
    has_faults = distinct.faults.null_count < len(distinct.faults)
    faults = distinct.faults.take(encoded.indices) if has_faults else None
    changes = +distinct.changes  # without the counts of zero
    return Cleaned(values.take(encoded.indices), faults, changes)


def _clean_mixed(cells: pa.Array, rule: Rule, spelling: Spelling, is_typed: pa.Array) -> Cleaned:
    """Clean a column's typed numbers and its text cells separately, and merge the results."""
    numbers = pc.if_else(is_typed, cells, NO_TEXT)
    if rule.type in NUMERIC_TYPES and "%" not in (rule.unit or ""):
        numbers = pc.replace_substring(numbers, "%", "e-2")  # the fraction that the sheet holds
    typed = clean(numbers, rule, replace(spelling, decimal="."))
    if is_typed.true_count == len(cells):
        return typed
    written = clean(pc.if_else(is_typed, NO_TEXT, cells), rule, spelling)
    faults = (NO_TEXT if part.faults is None else part.faults for part in (typed, written))
    return Cleaned(
        pc.if_else(is_typed, typed.values, written.values),
        pc.if_else(is_typed, *faults),
        typed.changes + written.changes,
    )


def _as_numbers(cells: pa.Array) -> Numbers | None:
    """Cast a column to doubles, if all its cells are plain numbers."""
    try:
        cells[:256].cast(pa.float64())  # a cast that fails on many cells is slow
        doubles = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    return Numbers(doubles, ~(np.abs(raw_doubles(doubles)) < LARGEST_EXACT))  # or NaN, or infinite


def _clean_numbers(
    numbers: Numbers,
    cells: Callable[[], pa.Array],
    rule: Rule,
    spelling: Spelling,
    clean_others: Callable[[pa.Array, Rule, Spelling], Cleaned],
) -> Cleaned:
    """Keep the numbers that the rule would not touch, and clean only the other cells as text."""
    is_other, values = numbers.is_other | _is_touched(numbers.values, rule), numbers.values
    type, changes = ARROW_TYPES[rule.type], Counter[str]()
    if rule.type == "special":
        values = pa.nulls(len(values), type)
    elif numbers.has_comma is not None:
        changes[RESPELLED] = int(np.count_nonzero(numbers.has_comma & ~is_other))
    if not is_other.any():
        return Cleaned(values.cast(type), None, +changes)
    mask = pa.array(is_other)
    others = clean_others(cells().filter(mask), rule, spelling)
    values = pc.replace_with_mask(values.cast(type, safe=False), mask, others.values)
    if others.faults is None:
        return Cleaned(values, None, changes + others.changes)
    faults = pc.replace_with_mask(pa.nulls(len(mask), pa.string()), mask, others.faults)
    return Cleaned(values, faults, changes + others.changes)


def _is_touched(doubles: pa.Array, rule: Rule) -> np.ndarray:
    """Mark every value that the rule would change or reject, and perhaps some nulls."""
    values, is_touched = raw_doubles(doubles), np.zeros(len(doubles), bool)
    for sentinel in _sentinels(rule.allowed if rule.type == "special" else rule.missing):
        is_touched |= values == sentinel
    if rule.min is not None:
        is_touched |= values < rule.min
    if rule.max is not None:
        is_touched |= values > rule.max
    if rule.type in ("integer", "code"):
        is_touched |= values != np.floor(values)
    if rule.required and doubles.null_count:
        is_touched |= np.asarray(doubles.is_null())
    return is_touched


@cache
def _sentinels(words: tuple[str, ...]) -> list[float]:
    """Return the numbers that some of the words may mean, with either decimal mark."""
    texts = pa.array(words, pa.string())
    meanings = (to_doubles(plain_numbers(texts, mark)).drop_null() for mark in (".", ","))
    return sorted({value for values in meanings for value in values.to_pylist()})
