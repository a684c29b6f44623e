"""Parses numbers as people and spreadsheets write them."""

from typing import Literal

import pyarrow as pa

from ..arrow import NO_TEXT, pc

DecimalMark = Literal[".", ","]
PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
LARGEST_EXACT = 2**53


def _pattern(decimal: str, groups: str) -> str:
    """Return a regex for numbers with this decimal mark and these thousands groups."""
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{groups}))"
    return rf"^[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?$"


WRITTEN_WITH = {
    ".": _pattern(".", r"(?:[, ']\d{3})+|(?:,\d\d)+,\d{3}"),  # the second is India's 12,34,567
    ",": _pattern(",", r"(?:[. ']\d{3})+"),
}
DASH = r"[-\x{2013}\x{2014}\x{2212}]"
# Zero in an accounting format: a dash with its currency, or padded to where digits would be.
ACCOUNTING_ZERO = rf"^\s*(?:[$€£¥₹]\s*{DASH}|{DASH}\s*[$€£¥₹])\s*$|^\s+{DASH}\s\s+$"
_TIDYING = (
    (r"[\x{a0}\x{202f}\x{2009}]", " "),
    (r"\x{2019}", "'"),
    (r"\x{2212}", "-"),
    (r" *[$€£¥₹] *", ""),
    (r"^\( *(.*?) *\)$", r"-\1"),
    (r"^([\d.,' ]+?) *(?:-|(?i:CR))$", r"-\1"),  # a credit is the opposite of what is owed
    (r"^([\d.,' ]+?) *(?:\+|(?i:DR))$", r"\1"),
)


def tidied(text: pa.Array) -> pa.Array:
    """Drop currency signs, and turn accounting and typographic negatives into a leading minus."""
    if pc.any(pc.match_substring_regex(text, r"[^\d.,eE+-]|[+-]$")).as_py():
        for pattern, replacement in _TIDYING:
            text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def plain_numbers(text: pa.Array, decimal: DecimalMark | None) -> pa.Array:
    """Rewrite each number in plain form, such as `-1234.5`, and make everything else null.

    With no decimal mark known, a number that the two marks would read differently is null too.
    """
    if decimal == ".":
        is_not_plain = pc.invert(pc.fill_null(pc.match_substring_regex(text, PLAIN), True))
        not_plain = text.filter(is_not_plain)
        has_digits = pc.any(pc.match_substring_regex(not_plain, r"\d")).as_py()
        if not has_digits:  # there are none, or only words such as NA
            return pc.if_else(is_not_plain, NO_TEXT, text)
        return pc.replace_with_mask(text, is_not_plain, _respelled(tidied(not_plain), "."))
    text = tidied(text)
    if decimal:
        return _respelled(text, decimal)
    with_point, with_comma = _respelled(text, "."), _respelled(text, ",")
    disagree = pc.fill_null(pc.not_equal(with_point, with_comma), False)
    return pc.if_else(disagree, NO_TEXT, pc.coalesce(with_point, with_comma))


def _respelled(text: pa.Array, decimal: DecimalMark) -> pa.Array:
    valid = pc.if_else(pc.match_substring_regex(text, WRITTEN_WITH[decimal]), text, NO_TEXT)
    for grouping in ("," if decimal == "." else ".", " ", "'"):
        valid = pc.replace_substring(valid, grouping, "")
    return pc.replace_substring(valid, ",", ".")


def to_doubles(plain: pa.Array) -> pa.Array:
    doubles = plain.cast(pa.float64())
    return pc.if_else(pc.is_finite(doubles), doubles, None)


def to_integers(plain: pa.Array) -> pa.Array:
    """Convert to int64, keeping every digit. `2.0` and `5e+05` are whole; `1.5` becomes null."""
    doubles = to_doubles(plain)
    is_exact = pc.less(pc.abs(doubles), float(LARGEST_EXACT))
    is_whole = pc.and_(is_exact, pc.equal(pc.floor(doubles), doubles))
    integers = pc.if_else(is_whole, doubles, None).cast(pa.int64())
    if pc.all(is_exact, min_count=0).as_py():
        return integers
    digits = pc.replace_substring_regex(plain, r"^\+|\.0*$", "")
    fits = pc.and_(
        pc.match_substring_regex(digits, r"^-?\d+$"), pc.less(pc.abs(doubles), float(2**63))
    )
    return pc.coalesce(pc.if_else(fits, digits, NO_TEXT).cast(pa.int64()), integers)
