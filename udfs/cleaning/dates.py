"""Dates and times as people and spreadsheets write them. A time with no zone is in UTC."""

from contextlib import suppress
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from ..arrow import pc

DateOrder = Literal["day_first", "month_first"]
TIMESTAMP = pa.timestamp("us", "UTC")
YEAR_LAST = r"^(?P<first>\d\d?)[./-](?P<second>\d\d?)[./-](?P<year>\d{4})\b"

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_ISO = (
    r"^(?P<year>\d{4})-(?P<month>\d\d?)-(?P<day>\d\d?)"
    r"(?:[ T](?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"(?: ?(?P<half>[AP])M)?"
    r"(?: ?(?:Z|(?P<sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?))?)?$"
)
# Each step brings one family of spellings to year-month-day, and leaves all others alone.
_TO_ISO = (
    (r"^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? ", ""),
    (r"^(\d{4})[./](\d\d?)[./](\d\d?)", r"\1-\2-\3"),
    (r"^(\d{4})(\d\d)(\d\d)($|[ T])", r"\1-\2-\3\4"),
    (r"^(\d\d?)(?:ST|ND|RD|TH|\.)?[ -]?([A-Z]{3,9})\.?,?[ -]?(\d{4})", r"\3-\2-\1"),
    (r"^([A-Z]{3,9})\.? (\d\d?)(?:ST|ND|RD|TH)?,? (\d{4})", r"\3-\1-\2"),
    (r"^(\d{4}-\d\d)$", r"\1-01"),
    (r", ", " "),
    (r" (?:UTC|GMT)$", "Z"),
)


def to_timestamps(text: pa.Array, order: DateOrder | None, format: str | None) -> pa.Array:
    """UTC timestamps, and null for what is no date or could be either of two."""
    if format:
        times = pd.to_datetime(text.to_pandas(), format=format, errors="coerce", utc=True)
        return pa.array(times).cast(TIMESTAMP, safe=False)
    for strict_iso in pa.timestamp("us"), TIMESTAMP:
        with suppress(pa.ArrowInvalid):
            text[:256].cast(strict_iso)  # a cast that fails on many cells is slow
            return text.cast(strict_iso).cast(TIMESTAMP)
    return _assembled(pc.extract_regex(_year_first(text, order), _ISO))


def _year_first(text: pa.Array, order: DateOrder | None) -> pa.Array:
    text = pc.utf8_upper(pc.replace_substring_regex(text, r"[\s\x{a0}\x{202f}]+", " "))
    for pattern, replacement in (*_TO_ISO, *_year_last(order)):
        text = pc.replace_substring_regex(text, pattern, replacement)
    if pc.any(pc.match_substring_regex(text, r"-[A-Z]+-")).as_py():
        for number, month in enumerate(_MONTHS, 1):
            names = "|".join([month, month[:3], month[:4]]).upper()
            text = pc.replace_substring_regex(text, f"-({names})-", f"-{number}-")
    return text


def _year_last(order: DateOrder | None) -> list[tuple[str, str]]:
    if order:
        return [(YEAR_LAST, r"\3-\2-\1" if order == "day_first" else r"\3-\1-\2")]
    # With no order known, only a date that reads the same both ways is certain.
    return [(rf"^0?{n}[./-]0?{n}[./-](\d{{4}})\b", rf"\1-{n}-{n}") for n in range(1, 13)]


def _assembled(parts: pa.StructArray) -> pa.Array:
    """Arrow's parser fails a whole array for one 30 February, and pandas' ends in 2262."""
    texts = {f.name: pc.fill_null(p, "") for f, p in zip(parts.type, parts.flatten(), strict=True)}
    half, sign = (texts.pop(name).to_numpy(zero_copy_only=False) for name in ("half", "sign"))
    texts["fraction"] = pc.utf8_slice_codeunits(pc.utf8_rpad(texts["fraction"], 6, "0"), 0, 6)
    year, month, day, hour, minute, second, fraction, zone_hour, zone_minute = (
        pc.utf8_lpad(text, 1, "0").cast(pa.int64()).to_numpy() for text in texts.values()
    )
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + day - 1
    is_day = (year > 0) & (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    is_time = (hour <= np.where(half == "", 23, 12)) & (minute < 60) & (second < 60)
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "P"))
    zone = np.where(sign == "-", -1, 1) * (zone_hour * 60 + zone_minute)
    micros = ((hour * 60 + minute - zone) * 60 + second) * 1_000_000 + fraction
    return pa.array(days.astype("datetime64[us]") + micros, TIMESTAMP, mask=~(is_day & is_time))
