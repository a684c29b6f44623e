"""Cleans one column of one block, by the cheapest route that its cells and rule allow."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from ..arrow import NO_TEXT, pc
from .distinct import DistinctCells
from .numbers import LARGEST_EXACT
from .rule import ARROW_TYPES, NUMERIC_TYPES, Rule, Spelling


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
    if not pa.types.is_string(cells.type):
        spelling = replace(spelling, decimal=".")
    values = _already_clean(cells, rule, spelling)
    if values is not None:
        return Cleaned(values)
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


def _already_clean(cells: pa.Array, rule: Rule, spelling: Spelling) -> pa.Array | None:
    """Cast a numeric column that no rule would change. Return None for any other column."""
    has_rules = rule.missing or rule.recode or rule.allowed or (rule.required and cells.null_count)
    if rule.type not in NUMERIC_TYPES or has_rules or spelling.decimal != ".":
        return None
    try:
        cells[:256].cast(pa.float64())  # a cast that fails on many cells is slow
        doubles = cells.cast(pa.float64())
        values = doubles.cast(ARROW_TYPES[rule.type])
    except pa.ArrowInvalid:
        return None
    present = doubles.drop_null().to_numpy()
    lower_limit = -np.inf if rule.min is None else rule.min
    upper_limit = np.inf if rule.max is None else rule.max
    low, high = present.min(initial=upper_limit), present.max(initial=lower_limit)
    is_within_limits = lower_limit <= low and high <= upper_limit
    is_exact = low > -LARGEST_EXACT and high < LARGEST_EXACT
    return values if is_within_limits and is_exact else None
