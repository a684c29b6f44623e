"""Cleans one column of one block. Each rule runs once per distinct cell."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np
import pyarrow as pa

from ..arrow import NO_TEXT, pc
from .dates import SERIAL, YEAR_LAST, Times, in_century, to_timestamps
from .numbers import ACCOUNTING_ZERO, DASH, LARGEST_EXACT, plain_numbers, to_doubles, to_integers
from .rule import (
    ARROW_TYPES,
    NEVER_A_NUMBER,
    NUMERIC_TYPES,
    SAS_MISSING,
    TEXT_TYPES,
    TIME_TYPES,
    Rule,
    Spelling,
)
from .tokens import tokens

TRUE_WORDS, FALSE_WORDS = ("1", "true", "yes", "y", "t"), ("0", "false", "no", "n", "f")
_RESPELLED = "respelled as plain numbers"
_TWO_NUMBERS = "a number with either decimal mark (set source.decimal)"
_TWO_DATES = "a date with either the day or the month first (set source.date_order)"
_OTHER_MARK = "a number with the other decimal mark (see source.decimal)"
_OTHER_ORDER = "a date with the day and the month in the other order (see source.date_order)"
_TWO_CENTURIES = "a year that could be in either century (set the column's two_digit_years)"
_LONE_DASH = "a dash, which is either zero or no value (set the column's recode or missing)"
_PERCENTAGE = "a percentage (set the column's unit)"
# A two-digit year up to the first is taken to be ahead, and one beyond the second to be past.
YEARS_SURELY_AHEAD, YEARS_AT_MOST_AHEAD = 10, 45
_A_VALUE_OF = {
    "number": "a number",
    "integer": "a whole number",
    "code": "a whole number",
    "category": "text",
    "text": "text",
    "boolean": "true or false",
    "date": "a date in a known spelling (set the column's format)",
    "timestamp": "a time in a known spelling (set the column's format)",
}


@dataclass(frozen=True)
class Cleaned:
    values: pa.Array
    faults: pa.Array | None = None  # for each row, why it must be rejected, or null
    changes: Counter[str] = field(default_factory=Counter)


def clean(
    cells: pa.Array, rule: Rule, spelling: Spelling, is_typed: pa.Array | None = None
) -> Cleaned:
    """Type a column, applying its sentinels, recodes and limits in that order.

    `is_typed` marks the cells that the file holds as numbers, which have no spelling of their own.
    """
    if is_typed is not None and is_typed.true_count:
        return _clean_mixed(cells, rule, spelling, is_typed)
    if not pa.types.is_string(cells.type):
        spelling = replace(spelling, decimal=".")
    if (values := _already_clean(cells, rule, spelling)) is not None:
        return Cleaned(values)
    encoded = pc.fill_null(cells.cast(pa.string()), "").dictionary_encode()
    distinct = _Distinct(encoded, rule, spelling)
    values = distinct.cleaned()
    has_faults = distinct.faults.null_count < len(distinct.faults)
    faults = distinct.faults.take(encoded.indices) if has_faults else None
    return Cleaned(values.take(encoded.indices), faults, +distinct.changes)


def _clean_mixed(cells: pa.Array, rule: Rule, spelling: Spelling, is_typed: pa.Array) -> Cleaned:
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


def unwrapped(cells: pa.Array) -> pa.Array:
    """Trimmed, and without the `="007"` or `'007` that keeps a spreadsheet from eating zeros."""
    text = pc.utf8_trim_whitespace(cells)
    if pc.any(pc.or_(pc.starts_with(text, '="'), pc.starts_with(text, "'"))).as_py():
        text = pc.replace_substring_regex(text, r'^="\s*([^"]*?)\s*"$|^\'(\d+)$', r"\1\2")
    return text


def _already_clean(cells: pa.Array, rule: Rule, spelling: Spelling) -> pa.Array | None:
    """The values of a numeric column that no rule would touch, for the cost of one cast."""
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
    least = -np.inf if rule.min is None else rule.min
    most = np.inf if rule.max is None else rule.max
    low, high = present.min(initial=most), present.max(initial=least)
    is_within = least <= low and high <= most and low > -LARGEST_EXACT and high < LARGEST_EXACT
    return values if is_within else None


class _Distinct:
    """A column's distinct cells on their way to values, with what was changed or is at fault."""

    def __init__(self, encoded: pa.DictionaryArray, rule: Rule, spelling: Spelling) -> None:
        self.rule, self.spelling = rule, spelling
        self.rows = np.bincount(encoded.indices.to_numpy(), minlength=len(encoded.dictionary))
        self.changes: Counter[str] = Counter()
        self.faults = pa.nulls(len(self.rows), pa.string())
        self.cells, text = encoded.dictionary, unwrapped(encoded.dictionary)
        if rule.may_be_guarded:
            text = pc.replace_substring_regex(text, r"^'('*[=+\-@])", r"\1")
        if rule.unit:
            text = pc.utf8_trim_whitespace(pc.replace_substring(text, rule.unit, ""))
        self.written = pc.if_else(pc.equal(text, ""), NO_TEXT, text)

    @cached_property
    def plain(self) -> pa.Array:
        plain = plain_numbers(self.written, self.spelling.decimal)
        if plain.null_count == self.written.null_count:
            return plain
        return pc.if_else(pc.match_substring_regex(self.cells, ACCOUNTING_ZERO), "0", plain)

    def cleaned(self) -> pa.Array:
        rule = self.rule
        if rule.type == "special":
            return pa.array(rule.allowed, pa.string()).take(self._position_among(rule.allowed))
        is_present = pc.and_not(self.written.is_valid(), self._is_sentinel())
        position = self._position_among(list(rule.recode))
        recoded = pa.array(list(rule.recode.values()), pa.string()).take(position)
        if rule.type == "label":
            self._fault(pc.and_(is_present, recoded.is_null()), _none_of(list(rule.recode)))
            return recoded.cast(pa.int32())
        self._count(pc.and_(is_present, recoded.is_valid()), "recoded")
        text = pc.coalesce(recoded, self.plain if rule.type in NUMERIC_TYPES else self.written)
        values = self._typed(pc.if_else(is_present, text, NO_TEXT))
        self._name_faults(pc.and_(is_present, values.is_null()))
        values = self._within_limits(values)
        if rule.required:
            self._fault(values.is_null(), "empty, but required")
        return values

    def _is_sentinel(self) -> pa.Array:
        standard = [SAS_MISSING, *(() if self.rule.type in TEXT_TYPES else NEVER_A_NUMBER)]
        meant = {value.lower() for value in (*self.rule.recode, *self.rule.allowed)}
        sentinels = [*self.rule.missing, *(word for word in standard if word not in meant)]
        position = self._position_among(sentinels)
        for found in position.drop_null().unique().to_pylist():
            word = sentinels[found] if found < len(self.rule.missing) else sentinels[found].upper()
            self._count(pc.equal(position, found), f'"{word}" read as missing')
        return position.is_valid()

    def _position_among(self, declared: Sequence[str]) -> pa.Array:
        """Match in any letter case, and numbers by value: `2.0` is the declared `2`."""
        if not declared:
            return pa.nulls(len(self.rows), pa.int32())
        return _matches(self.written, lambda: self.plain, declared)

    def _typed(self, text: pa.Array) -> pa.Array:
        rule = self.rule
        if rule.type in NUMERIC_TYPES:
            self._count(
                pc.and_(text.is_valid(), pc.not_equal(self.plain, self.written)), _RESPELLED
            )
            return to_doubles(text) if rule.type == "number" else to_integers(text)
        if rule.type in TIME_TYPES:
            if not rule.format:
                self._count(pc.match_substring_regex(text, SERIAL), "read as a spreadsheet's dates")
            times = self._with_century(to_timestamps(text, self.spelling.date_order, rule.format))
            return times.cast(ARROW_TYPES[rule.type])
        if rule.type == "boolean":
            position = _matches(text, lambda: plain_numbers(text, "."), TRUE_WORDS + FALSE_WORDS)
            return pc.less(position, len(TRUE_WORDS))
        return self._as_text(text)

    def _with_century(self, times: Times) -> pa.Array:
        def up_to(years_ahead: int) -> pa.Array:
            days = np.timedelta64(round(365.25 * years_ahead), "D")
            return in_century(times, np.datetime64(self.rule.batch_date) + days)

        if self.rule.two_digit_years:
            return up_to(0 if self.rule.two_digit_years == "past" else YEARS_AT_MOST_AHEAD)
        dates = up_to(YEARS_SURELY_AHEAD)
        self._fault(pc.not_equal(dates, up_to(YEARS_AT_MOST_AHEAD)), _TWO_CENTURIES)
        return dates

    def _name_faults(self, is_unread: pa.Array) -> None:
        """Say why each cell is no value, with the setting that would read it if there is one."""
        if not is_unread.true_count:
            return
        rule, spelling = self.rule, self.spelling
        text = pc.if_else(is_unread, self.written, NO_TEXT)
        if rule.type in NUMERIC_TYPES:
            other = plain_numbers(text, "." if spelling.decimal != "." else ",")
            is_other = pc.and_(other.is_valid(), self.plain.is_null())
            self._fault(is_other, _OTHER_MARK if spelling.decimal else _TWO_NUMBERS)
            self._fault(pc.match_substring_regex(text, f"^{DASH}$"), _LONE_DASH)
            self._fault(pc.match_substring_regex(text, r"\d *%$"), _PERCENTAGE)
        elif rule.type in TIME_TYPES and not rule.format:
            order = "day_first" if spelling.date_order == "month_first" else "month_first"
            is_other = pc.match_substring_regex(text, YEAR_LAST)
            if spelling.date_order:
                is_other = pc.and_(is_other, to_timestamps(text, order, None).values.is_valid())
            self._fault(is_other, _OTHER_ORDER if spelling.date_order else _TWO_DATES)
        self._fault(is_unread, f"not {_A_VALUE_OF[rule.type]}")

    def _as_text(self, text: pa.Array) -> pa.Array:
        if self.rule.type == "text" and pc.any(pc.match_substring(text, "+")).as_py():
            rounded = pc.match_substring_regex(text, r"^\d([.,]\d+)?[eE]\+\d\d$")
            self._fault(rounded, "an identifier that a spreadsheet has rounded")
        if self.rule.digits:
            digits = pc.replace_substring_regex(text, r"^(\d+)[.,]0+$", r"\1")
            padded = pc.utf8_lpad(digits, self.rule.digits, "0")
            padded = pc.if_else(pc.ascii_is_decimal(digits), padded, text)
            self._count(pc.not_equal(padded, text), f"restored to {self.rule.digits} digits")
            text = padded
        if self.rule.secret:
            return tokens(text, self.rule.secret)
        return pc.utf8_normalize(pc.replace_substring(text, "\r\n", "\n"), "NFC")

    def _within_limits(self, values: pa.Array) -> pa.Array:
        rule = self.rule
        if rule.allowed:
            text = values.cast(pa.string())
            position = _matches(text, lambda: plain_numbers(text, "."), rule.allowed)
            if rule.type in TEXT_TYPES:
                values = pc.coalesce(pa.array(rule.allowed).take(position), values)
                self._count(pc.not_equal(values, text), "given the task's spelling")
            is_other = pc.and_(values.is_valid(), position.is_null())
            values = self._outside(values, is_other, _none_of(rule.allowed))
        for limit, beyond, word in (rule.min, pc.less, "below"), (rule.max, pc.greater, "above"):
            if limit is not None:
                is_beyond = beyond(values.cast(pa.float64(), safe=False), limit)
                values = self._outside(values, is_beyond, f"{word} {limit:.15g}")
        return values

    def _outside(self, values: pa.Array, is_outside: pa.Array, how: str) -> pa.Array:
        if self.rule.outside == "reject":
            self._fault(is_outside, how)
        elif self.rule.outside == "keep":
            self._count(is_outside, f"{how}, and kept")
        else:
            self._count(is_outside, f"{how}, so made missing")
            return pc.if_else(is_outside, None, values)
        return values

    def _count(self, changed: pa.Array, change: str) -> None:
        mask = pc.fill_null(changed, False).to_numpy(zero_copy_only=False)
        self.changes[change] += int(self.rows[mask].sum())

    def _fault(self, at_fault: pa.Array, reason: str) -> None:
        if pc.any(at_fault).as_py():
            self.faults = pc.coalesce(self.faults, pc.if_else(at_fault, reason, NO_TEXT))


def _matches(text: pa.Array, plain: Callable[[], pa.Array], declared: Sequence[str]) -> pa.Array:
    """Each text's position among the declared: as spelled, else in any case, else by value."""
    words, lower_words, numbers = _as_arrays(tuple(declared))
    position = pc.coalesce(pc.index_in(text, words), pc.index_in(pc.utf8_lower(text), lower_words))
    if numbers.null_count == len(numbers):
        return position
    return pc.coalesce(position, pc.index_in(to_doubles(plain()), numbers, skip_nulls=True))


@cache
def _as_arrays(declared: tuple[str, ...]) -> tuple[pa.Array, pa.Array, pa.Array]:
    words = pa.array(declared, pa.string())
    return words, pc.utf8_lower(words), to_doubles(plain_numbers(words, "."))


def _none_of(values: Sequence[str]) -> str:
    return f"not one of {', '.join(values[:8])}{', …' if len(values) > 8 else ''}"
