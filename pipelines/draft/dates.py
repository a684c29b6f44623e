"""Guesses whether a column holds dates, and what the task must say to read them."""

import re
from typing import Any

import pyarrow as pa

from ...udfs.arrow import pc
from ...udfs.cleaning.cells import clean
from ...udfs.cleaning.dates import to_timestamps
from ...udfs.cleaning.rule import Rule, Spelling
from ..task.columns import usual_century
from .guess import MOST_SENTINELS, Guess, share_of, value_counts

_SHORT_DATE = r"^\d\d?([./-])\d\d?[./-]\d\d($| \d\d?:\d\d)"
# Bare digits are a date only if the column's name says so. This maps digits to such names.
_DATE_NAMES_BY_DIGITS = {
    r"^\d{8}$|^\d{14}$": r"date|day|dob|time|(^|_)dt($|_)",
    r"^\d{6}$": r"(^|_)(date|dt|month|period|vintage|yyyymm)$",
    r"^\d{5}([.,]\d+)?$": r"(^|_)(birth)?(date|dob|dt)($|_of_)|^date_",
}


def as_time(name: str, present: pa.Array) -> Guess | None:
    """Return a guess of date or timestamp, or None if the cells are not dates."""
    missing = _sentinels(present)
    present = present.filter(pc.invert(pc.is_in(present, pa.array(missing, pa.string()))))
    head = present[:2000]
    if not len(head):
        return None
    if share_of(pc.match_substring_regex(head, r"^[\d.,]+$")) > 0.5:
        for digits, date_names in _DATE_NAMES_BY_DIGITS.items():
            has_such_digits = share_of(pc.match_substring_regex(head, digits)) > 0.1
            if has_such_digits and not re.search(date_names, name):
                return None
    has_times = share_of(pc.match_substring_regex(head, r":|^\d{5}[.,]\d*[1-9]|^\d{14}$"))
    settings: dict[str, Any] = {"type": "timestamp" if has_times else "date"}
    why = [f"dates, but for {', '.join(missing)}"] if missing else []
    if share_of(pc.match_substring_regex(head, _SHORT_DATE)) > 0.9:
        formats = _short_formats(present.unique())
        if len(formats) != 1:
            unclear = "dates in an unclear order, so kept as text (see the column's format)"
            return Guess({"type": "text"}, [unclear]) if formats else None
        settings["format"] = formats[0]
        why.append(f"dates written as {formats[0]}")
    else:
        readings = [
            to_timestamps(head, order, None).values for order in ("day_first", "month_first")
        ]
        if share_of(pc.coalesce(*readings).is_valid()) < 0.9:
            return None
    if not usual_century(name) and _needs_century(present, settings.get("format")):
        settings["two_digit_years"] = "past"
        why.append("its two-digit years are taken to be past")
    if missing:
        settings["missing"] = missing
    return Guess(settings, why)


def _sentinels(present: pa.Array) -> list[str]:
    """Return the commonest cells that stand for no date: words, and fillers such as 00000000."""
    odd = present.filter(pc.match_substring_regex(present, r"^[^1-9]*$|^[9./-]+$"))
    return [value for value, _ in value_counts(odd).most_common(MOST_SENTINELS)]


def _short_formats(distinct: pa.Array) -> list[str]:
    """Return the formats that could have written dates such as 15-03-50."""
    example = distinct.filter(pc.match_substring_regex(distinct, _SHORT_DATE))[0].as_py()
    separator = re.sub(r"\d", "", example)[0]
    time = {0: "", 1: " %H:%M"}.get(example.count(":"), " %H:%M:%S")
    if example.upper().endswith("M"):
        time = time.replace("H", "I") + " %p"
    spans = {}
    for order in "dmy", "mdy", "ymd":
        format = separator.join(f"%{part}" for part in order) + time
        times = to_timestamps(distinct, None, format).values
        if share_of(times.is_valid()) > 0.98:
            spans[format] = pc.max(times).as_py() - pc.min(times).as_py()
    # Days that are read as years spread over decades.
    year_first = [format for format in spans if format.startswith("%y")]
    year_last = [format for format in spans if format not in year_first]
    if year_first and year_last:
        if spans[year_first[0]] > 3 * spans[year_last[0]]:
            return year_last
        if spans[year_last[0]] > 3 * spans[year_first[0]]:
            return year_first
    return list(spans)


def _needs_century(present: pa.Array, format: str | None) -> bool:
    faults = clean(present.unique(), Rule("", "date", format=format), Spelling()).faults
    return faults is not None and bool(
        pc.any(pc.match_substring(faults, "two_digit_years")).as_py()
    )
