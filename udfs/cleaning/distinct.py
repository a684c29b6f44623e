"""Applies a column's rule once to each distinct cell, however many rows hold it."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from ..arrow import NO_TEXT, pc
from .dates import SERIAL, YEAR_LAST, Times, in_century, to_timestamps
from .matching import find_declared, unwrapped
from .numbers import ACCOUNTING_ZERO, DASH, plain_numbers, to_doubles, to_integers
from .rule import (
    ARROW_TYPES,
    FALSE_WORDS,
    NEVER_A_NUMBER,
    NUMERIC_TYPES,
    SAS_MISSING,
    TEXT_TYPES,
    TIME_TYPES,
    TRUE_WORDS,
    Rule,
    Spelling,
)
from .tokens import tokens

RESPELLED = "respelled as plain numbers"
_TWO_NUMBERS = "a number with either decimal mark (set source.decimal)"
_TWO_DATES = "a date with either the day or the month first (set source.date_order)"
_OTHER_MARK = "a number with the other decimal mark (see source.decimal)"
_OTHER_ORDER = "a date with the day and the month in the other order (see source.date_order)"
_TWO_CENTURIES = "a year that could be in either century (set the column's two_digit_years)"
_LONE_DASH = "a dash, which is either zero or no value (set the column's recode or missing)"
_PERCENTAGE = "a percentage (set the column's unit)"
# A two-digit year is in the future up to 10 years ahead, past beyond 45, and ambiguous between.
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


class DistinctCells:
    """Cleans the distinct cells of a column, and records the changes and faults as it goes."""

    def __init__(self, encoded: pa.DictionaryArray, rule: Rule, spelling: Spelling) -> None:
        self.rule, self.spelling = rule, spelling
        self.row_counts = np.bincount(encoded.indices.to_numpy(), minlength=len(encoded.dictionary))
        self.changes: Counter[str] = Counter()
        self.faults = pa.nulls(len(self.row_counts), pa.string())
        self.cells, text = encoded.dictionary, unwrapped(encoded.dictionary)
        if rule.may_be_guarded:
            text = pc.replace_substring_regex(text, r"^'('*[=+\-@])", r"\1")
        if rule.unit:
            text = pc.utf8_trim_whitespace(pc.replace_substring(text, rule.unit, ""))
        self.written = pc.if_else(pc.equal(text, ""), NO_TEXT, text)

    @cached_property
    def plain(self) -> pa.Array:
        """Return each cell as a plainly spelled number, or null if it is not one."""
        plain = plain_numbers(self.written, self.spelling.decimal)
        if plain.null_count == self.written.null_count:
            return plain
        return pc.if_else(pc.match_substring_regex(self.cells, ACCOUNTING_ZERO), "0", plain)

    def cleaned(self) -> pa.Array:
        """Return the typed value of each distinct cell, and fill `changes` and `faults`."""
        rule = self.rule
        if rule.type == "special":
            return pa.array(rule.allowed, pa.string()).take(self._position_among(rule.allowed))
        is_present = pc.and_not(self.written.is_valid(), self._is_sentinel())
        position = self._position_among(list(rule.recode))
        recoded = pa.array(list(rule.recode.values()), pa.string()).take(position)
        if rule.type == "label":
            self._add_fault(pc.and_(is_present, recoded.is_null()), _none_of(list(rule.recode)))
            return recoded.cast(pa.int32())
        self._count_change(pc.and_(is_present, recoded.is_valid()), "recoded")
        text = pc.coalesce(recoded, self.plain if rule.type in NUMERIC_TYPES else self.written)
        values = self._to_type(pc.if_else(is_present, text, NO_TEXT))
        self._explain_unparsed(pc.and_(is_present, values.is_null()))
        values = self._within_limits(values)
        if rule.required:
            self._add_fault(values.is_null(), "empty, but required")
        return values

    def _is_sentinel(self) -> pa.Array:
        """Mark the cells that stand for a missing value, and count each such word."""
        standard = [SAS_MISSING, *(() if self.rule.type in TEXT_TYPES else NEVER_A_NUMBER)]
        real_values = {value.lower() for value in (*self.rule.recode, *self.rule.allowed)}
        sentinels = [*self.rule.missing, *(word for word in standard if word not in real_values)]
        position = self._position_among(sentinels)
        for index in position.drop_null().unique().to_pylist():
            word = sentinels[index] if index < len(self.rule.missing) else sentinels[index].upper()
            self._count_change(pc.equal(position, index), f'"{word}" read as missing')
        return position.is_valid()

    def _position_among(self, declared: Sequence[str]) -> pa.Array:
        """Find each cell among `declared`, in any letter case or by value: `2.0` matches `2`."""
        if not declared:
            return pa.nulls(len(self.row_counts), pa.int32())
        return find_declared(self.written, lambda: self.plain, declared)

    def _to_type(self, text: pa.Array) -> pa.Array:
        rule = self.rule
        if rule.type in NUMERIC_TYPES:
            self._count_change(
                pc.and_(text.is_valid(), pc.not_equal(self.plain, self.written)), RESPELLED
            )
            return to_doubles(text) if rule.type == "number" else to_integers(text)
        if rule.type in TIME_TYPES:
            if not rule.format:
                self._count_change(
                    pc.match_substring_regex(text, SERIAL), "read as a spreadsheet's dates"
                )
            times = self._with_century(to_timestamps(text, self.spelling.date_order, rule.format))
            return times.cast(ARROW_TYPES[rule.type])
        if rule.type == "boolean":
            position = find_declared(
                text, lambda: plain_numbers(text, "."), TRUE_WORDS + FALSE_WORDS
            )
            return pc.less(position, len(TRUE_WORDS))
        return self._as_text(text)

    def _with_century(self, times: Times) -> pa.Array:
        """Give two-digit years their century, and reject those that could be in either."""

        def up_to(years_ahead: int) -> pa.Array:
            days = np.timedelta64(round(365.25 * years_ahead), "D")
            return in_century(times, np.datetime64(self.rule.batch_date) + days)

        if self.rule.two_digit_years:
            return up_to(0 if self.rule.two_digit_years == "past" else YEARS_AT_MOST_AHEAD)
        dates = up_to(YEARS_SURELY_AHEAD)
        self._add_fault(pc.not_equal(dates, up_to(YEARS_AT_MOST_AHEAD)), _TWO_CENTURIES)
        return dates

    def _explain_unparsed(self, is_unparsed: pa.Array) -> None:
        """Give each unparsed cell a fault, naming the setting that would read it if any would."""
        if not is_unparsed.true_count:
            return
        rule, spelling = self.rule, self.spelling
        text = pc.if_else(is_unparsed, self.written, NO_TEXT)
        if rule.type in NUMERIC_TYPES:
            other = plain_numbers(text, "." if spelling.decimal != "." else ",")
            is_other = pc.and_(other.is_valid(), self.plain.is_null())
            self._add_fault(is_other, _OTHER_MARK if spelling.decimal else _TWO_NUMBERS)
            self._add_fault(pc.match_substring_regex(text, f"^{DASH}$"), _LONE_DASH)
            self._add_fault(pc.match_substring_regex(text, r"\d *%$"), _PERCENTAGE)
        elif rule.type in TIME_TYPES and not rule.format:
            order = "day_first" if spelling.date_order == "month_first" else "month_first"
            is_other = pc.match_substring_regex(text, YEAR_LAST)
            if spelling.date_order:
                is_other = pc.and_(is_other, to_timestamps(text, order, None).values.is_valid())
            self._add_fault(is_other, _OTHER_ORDER if spelling.date_order else _TWO_DATES)
        self._add_fault(is_unparsed, f"not {_A_VALUE_OF[rule.type]}")

    def _as_text(self, text: pa.Array) -> pa.Array:
        if self.rule.type == "text" and pc.any(pc.match_substring(text, "+")).as_py():
            rounded = pc.match_substring_regex(text, r"^\d([.,]\d+)?[eE]\+\d\d$")
            self._add_fault(rounded, "an identifier that a spreadsheet has rounded")
        if self.rule.digits:
            digits = pc.replace_substring_regex(text, r"^(\d+)[.,]0+$", r"\1")
            padded = pc.utf8_lpad(digits, self.rule.digits, "0")
            padded = pc.if_else(pc.ascii_is_decimal(digits), padded, text)
            self._count_change(pc.not_equal(padded, text), f"restored to {self.rule.digits} digits")
            text = padded
        if self.rule.secret:
            return tokens(text, self.rule.secret)
        return pc.utf8_normalize(pc.replace_substring(text, "\r\n", "\n"), "NFC")

    def _within_limits(self, values: pa.Array) -> pa.Array:
        rule = self.rule
        if rule.allowed:
            text = values.cast(pa.string())
            position = find_declared(text, lambda: plain_numbers(text, "."), rule.allowed)
            if rule.type in TEXT_TYPES:
                values = pc.coalesce(pa.array(rule.allowed).take(position), values)
                self._count_change(pc.not_equal(values, text), "given the task's spelling")
            is_other = pc.and_(values.is_valid(), position.is_null())
            values = self._handle_outside(values, is_other, _none_of(rule.allowed))
        for limit, beyond, word in (rule.min, pc.less, "below"), (rule.max, pc.greater, "above"):
            if limit is not None:
                is_beyond = beyond(values.cast(pa.float64(), safe=False), limit)
                values = self._handle_outside(values, is_beyond, f"{word} {limit:.15g}")
        return values

    def _handle_outside(self, values: pa.Array, is_outside: pa.Array, how: str) -> pa.Array:
        """Reject, keep or blank the values outside the limits, as the rule says."""
        if self.rule.outside == "reject":
            self._add_fault(is_outside, how)
        elif self.rule.outside == "keep":
            self._count_change(is_outside, f"{how}, and kept")
        else:
            self._count_change(is_outside, f"{how}, so made missing")
            return pc.if_else(is_outside, None, values)
        return values

    def _count_change(self, changed: pa.Array, change: str) -> None:
        mask = pc.fill_null(changed, False).to_numpy(zero_copy_only=False)
        self.changes[change] += int(self.row_counts[mask].sum())

    def _add_fault(self, at_fault: pa.Array, reason: str) -> None:
        """Record the reason for the cells at fault. A cell keeps its first reason."""
        if pc.any(at_fault).as_py():
            self.faults = pc.coalesce(self.faults, pc.if_else(at_fault, reason, NO_TEXT))


def _none_of(values: Sequence[str]) -> str:
    return f"not one of {', '.join(values[:8])}{', …' if len(values) > 8 else ''}"
