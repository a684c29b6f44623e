"""Parses dates and times in their common spellings. A time with no zone is in UTC."""

import re
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ..arrow import NO_TEXT, TIMESTAMP, pc
from .numbers import plain_numbers, to_doubles

DateOrder = Literal["day_first", "month_first"]
YEAR_LAST = r"^(?P<first>\d\d?)[./-](?P<second>\d\d?)[./-](?P<year>\d{4})\b"
SERIAL = r"^(?:[1-6]\d{4}|7[0-2]\d{3})(?:[.,]\d+)?$"  # a spreadsheet's days, from 1927 to 2099
SERIAL_FORMAT = "days since 1899-12-30"
COUNTED = re.compile(r"(?P<unit>days|seconds|milliseconds) since (?P<epoch>\d{4}-\d\d-\d\d)")

_MICROS = {"days": 86_400e6, "seconds": 1e6, "milliseconds": 1e3}
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_ISO = (
    r"^(?P<year>\d{4})-(?P<month>\d\d?)-(?P<day>\d\d?)"
    r"(?:[ T:-](?P<hour>\d\d?)[:.](?P<minute>\d\d)"
    r"(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"(?: ?(?P<half>[AP])M)?"
    r"(?: ?(?:Z|(?P<sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?))?)?$"
)
# With the month in letters, as in 31-JAN-26 and Jan-26, two digits can only be the year.
_SHORT_YEAR = r"^((?:\d\d?[ -]?)?[A-Z]{3}[ -]?)(\d\d)($|[ :]\d)"
# Each step brings one family of spellings to year-month-day, and leaves all others alone.
_TO_ISO = (
    (r"^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? ", ""),
    (r"^(\d{4})[./](\d\d?)[./](\d\d?)", r"\1-\2-\3"),
    (r"^(\d{4})(\d\d)(\d\d)[ T]?(\d\d)(\d\d)(\d\d)(Z?)$", r"\1-\2-\3 \4:\5:\6\7"),
    (r"^(\d{4})(\d\d)(\d\d)($|[ T])", r"\1-\2-\3\4"),
    (r"^(\d\d?)(?:ST|ND|RD|TH|\.)?[ /-]?([A-Z]{3,9})\.?,?[ /-]?(\d{4})", r"\3-\2-\1"),
    (r"^([A-Z]{3,9})\.? (\d\d?)(?:ST|ND|RD|TH)?,? (\d{4})", r"\3-\1-\2"),
    # A month stands for its first day.
    (r"^(\d{4})[/M-](\d\d?|[A-Z]{3,9})$", r"\1-\2-01"),
    (r"^((?:19|20)\d\d)(\d\d)$", r"\1-\2-01"),
    (r"^(?:([A-Z]{3,9})\.?,?[ /-]?|(\d\d?)[/-])(\d{4})$", r"\3-\1\2-01"),
    (r", ", " "),
    (r" (?:UTC|GMT)$", "Z"),
)


class Times(NamedTuple):
    values: pa.Array  # null where the text is not a date, or is ambiguous
    has_short_year: np.ndarray | bool = False  # marks the values that still need `in_century`


def to_timestamps(text: pa.Array, order: DateOrder | None, format: str | None) -> Times:
    """Parse text with the given format or, without one, in any of the known spellings."""
    if format and COUNTED.fullmatch(format):
        return Times(_from_count(text, format))
    if format:
        times = pd.to_datetime(text.to_pandas(), format=format, errors="coerce", utc=True)
        return Times(pa.array(times).cast(TIMESTAMP, safe=False), "%y" in format)
    for strict_iso in pa.timestamp("us"), TIMESTAMP:
        with suppress(pa.ArrowInvalid):
            text[:256].cast(strict_iso)  # a cast that fails on many cells is slow
            return Times(text.cast(strict_iso).cast(TIMESTAMP))
    text = pc.utf8_upper(pc.replace_substring_regex(text, r"[\s\x{a0}\x{202f}]+", " "))
    has_short_year = np.array(pc.fill_null(pc.match_substring_regex(text, _SHORT_YEAR), False))
    if has_short_year.any():
        text = pc.replace_substring_regex(text, _SHORT_YEAR, r"\120\2\3")
    times = _from_parts(pc.extract_regex(_year_first(text, order), _ISO))
    serials = pc.if_else(pc.match_substring_regex(text, SERIAL), text, NO_TEXT)
    return Times(pc.coalesce(times, _from_count(serials, SERIAL_FORMAT)), has_short_year)


def in_century(times: Times, latest: np.datetime64) -> pa.Array:
    """Move each date with a two-digit year into the hundred years that end on `latest`."""
    if not np.any(times.has_short_year):
        return times.values
    moments = times.values.to_numpy(zero_copy_only=False)
    months = moments.astype("datetime64[M]")
    moved = moments
    for years in -100, 0, 100:
        shifted = months + np.timedelta64(12 * years, "M") + (moments - months)
        moved = np.where(shifted.astype("datetime64[D]") <= latest, shifted, moved)
    return pa.array(np.where(times.has_short_year, moved, moments), TIMESTAMP, from_pandas=True)


def _from_count(text: pa.Array, format: str) -> pa.Array:
    """Parse a count of days or seconds since an epoch. Days are rounded to the nearest second."""
    unit, epoch = format.split(" since ")
    counts = to_doubles(plain_numbers(pc.replace_substring(text, ",", "."), "."))
    micros = counts.to_numpy(zero_copy_only=False) * _MICROS[unit]
    micros = np.round(micros, -6 if unit == "days" else 0)
    is_time = np.abs(micros) < 1000 * 365 * _MICROS["days"]
    times = np.datetime64(epoch, "us") + np.where(is_time, micros, 0).astype("timedelta64[us]")
    return pa.array(times, TIMESTAMP, mask=~is_time)


def _year_first(text: pa.Array, order: DateOrder | None) -> pa.Array:
    """Rewrite every known spelling of a date as year-month-day."""
    for pattern, replacement in (*_TO_ISO, *_year_last_rewrites(order)):
        text = pc.replace_substring_regex(text, pattern, replacement)
    if pc.any(pc.match_substring_regex(text, r"-[A-Z]+-")).as_py():
        for number, month in enumerate(_MONTHS, 1):
            names = "|".join([month, month[:3], month[:4]]).upper()
            text = pc.replace_substring_regex(text, f"-({names})-", f"-{number}-")
    return text


def _year_last_rewrites(order: DateOrder | None) -> list[tuple[str, str]]:
    """Return the (pattern, replacement) pairs for dates such as 31/01/2026."""
    if order:
        return [(YEAR_LAST, r"\3-\2-\1" if order == "day_first" else r"\3-\1-\2")]
    # With no order known, only a date that reads the same both ways is certain.
    return [(rf"^0?{n}[./-]0?{n}[./-](\d{{4}})\b", rf"\1-{n}-{n}") for n in range(1, 13)]


def _from_parts(parts: pa.StructArray) -> pa.Array:
    """Build timestamps from the groups of `_ISO`, with null for an impossible date or time.

    Arrow's parser fails a whole array for one 30 February, and pandas' range ends in 2262.
    """
    texts = {f.name: pc.fill_null(p, "") for f, p in zip(parts.type, parts.flatten(), strict=True)}
    half, sign = (texts.pop(name).to_numpy(zero_copy_only=False) for name in ("half", "sign"))
    texts["fraction"] = pc.utf8_slice_codeunits(pc.utf8_rpad(texts["fraction"], 6, "0"), 0, 6)
    year, month, day, hour, minute, second, fraction, zone_hour, zone_minute = (
        pc.utf8_lpad(text, 1, "0").cast(pa.int64()).to_numpy() for text in texts.values()
    )
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    is_day = (year > 0) & (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    is_time = (hour <= np.where(half == "", 23, 12)) & (minute < 60) & (second < 60)
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "P"))
    zone = np.where(sign == "-", -1, 1) * (zone_hour * 60 + zone_minute)
    micros = ((hour * 60 + minute - zone) * 60 + second) * 1_000_000 + fraction
    return pa.array(days + micros.astype("timedelta64[us]"), TIMESTAMP, mask=~(is_day & is_time))
