"""Guesses a column's type and missing values from its cells."""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from ...udfs.arrow import pc
from ...udfs.cleaning.numbers import plain_numbers
from ...udfs.cleaning.rule import FALSE_WORDS, NEVER_A_NUMBER, NEVER_A_VALUE, TRUE_WORDS
from ...udfs.cleaning.tokens import has_check_digit
from ...udfs.encoding import category_key
from .dates import as_time
from .guess import MOST_SENTINELS, Guess, share_of, value_counts

# Up to this share, odd cells are typos: they should be rejects, and not change the column's type.
STRAY_SHARE = 0.002
MOST_LISTED = 20
_IDENTIFIER = re.compile(r"(^|_)(id|uuid|guid|identifier|ssn|iban)($|_)|^(customer|user|member)id$")
_PERHAPS_IDENTIFIER = re.compile(
    r"(^|_)(no|nr|num|number|key|ref|reference|index|row|card|account|phone|pan)$|^unnamed|^column_1$"
)
_CARD = re.compile(r"card|(^|_)(pan|cc|ccn|ccnum)($|_)")
_CODE = re.compile(r"(^|_)(zip|zipcode|postcode|postal|mcc|code)($|_)")
_PLACE = re.compile(r"region|continent|country|nation|market|territory|zone|(^|_)(geo|area)")
_REGIONS = {"emea", "apac", "latam", "apj", "amer", "mena", "eu", "europe", "asia"}


def guess_column(name: str, cells: pa.Array) -> Guess:
    is_missing = pc.is_in(pc.utf8_lower(cells), pa.array(NEVER_A_NUMBER))
    present = cells.filter(pc.invert(is_missing)).drop_null()
    if not len(present):
        return Guess({"type": "text"}, ["empty in the sample, so not a feature"])
    if _is_card_number(name, present):
        return Guess({"type": "text", "token": "true"}, ["card numbers, so stored as tokens"])
    if _is_identifier(name, present):
        return Guess({"type": "text"}, ["an identifier, so not a feature"])
    return as_time(name, present) or as_number(name, present) or as_category(name, cells)


def as_category(name: str, cells: pa.Array) -> Guess:
    """Guess a category, a boolean or free text. Each value takes its commonest spelling."""
    counts = value_counts(cells)
    spelled = {category_key(value): value for value, _ in reversed(counts.most_common())}
    if len(spelled) > max(50, counts.total() / 2):
        return Guess({"type": "text"}, ["mostly distinct text, so not a feature"])
    real = {"none", "na"} if _is_na_a_value(name, set(spelled)) else {"none"}  # None is an answer
    missing = [spelled.pop(word) for word in NEVER_A_VALUE if word in spelled and word not in real]
    if len(spelled) == 2 and spelled.keys() & TRUE_WORDS and spelled.keys() & FALSE_WORDS:
        return Guess({"type": "boolean"})
    settings: dict[str, Any] = {"type": "category"}
    why = []
    if missing:
        settings["missing"] = missing
        why.append(f"{', '.join(missing)} taken as missing")
    if "na" in spelled:
        why.append("NA taken as a value")
    if len(spelled) <= MOST_LISTED:
        # Use pandas' order, because the category codes of an imported model follow it.
        is_numeric = all(key.isdecimal() for key in spelled)
        order = sorted(spelled, key=int if is_numeric else spelled.__getitem__)
        settings |= {"allowed": [spelled[key] for key in order], "outside": "keep"}
    return Guess(settings, why)


def _is_na_a_value(name: str, values: set[str]) -> bool:
    """Return whether NA is real here: North America, Namibia, or one of many two-letter codes."""
    others = values - {*NEVER_A_VALUE}
    if others & _REGIONS:
        return True
    if _PLACE.search(name) and all(len(value) <= 5 and value.isalpha() for value in others):
        return True
    return len(others) > 1 and all(len(value) == 2 and value.isalpha() for value in others)


def _is_card_number(name: str, present: pa.Array) -> bool:
    numbers = pc.replace_substring_regex(present[:2000], r"[ -]|\.0+$", "")
    numbers = numbers.filter(pc.match_substring_regex(numbers, r"^\d{12,19}$")).to_pylist()
    if 2 * len(numbers) <= len(present[:2000]):
        return False
    return bool(_CARD.search(name)) or 2 * sum(map(has_check_digit, numbers)) > len(numbers)


def _is_identifier(name: str, present: pa.Array) -> bool:
    distinct = len(present.unique())
    if _IDENTIFIER.search(name) and distinct > 2:
        return True
    if share_of(pc.ascii_is_decimal(present)) < 1:
        return False
    lengths = pc.utf8_length(present).to_numpy()
    if lengths.max() > 15 or (lengths.min() >= 9 and _PERHAPS_IDENTIFIER.search(name)):
        return True
    if distinct < max(20, 0.95 * len(present)):
        return False
    numbers = present.cast(pa.int64()).to_numpy()
    counts_rows = np.ptp(numbers) < 2 * distinct or (np.diff(numbers) > 0).all()
    return bool(counts_rows or _PERHAPS_IDENTIFIER.search(name))


def _has_accountants_zeros(present: pa.Array) -> bool:
    """Return whether this is money in an accounting format, which never writes zero in digits."""
    is_money = share_of(pc.match_substring_regex(present, r"^\(.*\d.*\)$|[$€£¥₹]"))
    return bool(is_money) and not share_of(pc.match_substring_regex(present, r"^\D*0[^1-9]*$"))


def as_number(name: str, present: pa.Array) -> Guess | None:
    """Return a guess of number, with its unit and sentinels, or None if it is not numeric."""
    settings: dict[str, Any] = {"type": "number"}
    if share_of(pc.ends_with(present, "%")) > 0.9:
        settings["unit"] = "%"
        present = pc.utf8_rtrim(present, "% ")
    odd = present.filter(plain_numbers(present, ".").is_null())
    odd = value_counts(odd.filter(plain_numbers(odd, ",").is_null()))
    distinct_numbers = len(present.unique()) - len(odd)
    words = [value for value, _ in odd.most_common() if not re.search(r"^[^#]*\d", value)]
    # A band such as ">60" says something, and would be lost as a missing value.
    is_mostly_numbers = distinct_numbers > (2 * len(words) + 2 if words else 0)
    sentinels = words[:MOST_SENTINELS] if is_mostly_numbers else []
    if odd.total() - sum(odd[word] for word in sentinels) > STRAY_SHARE * len(present):
        return None
    if share_of(pc.match_substring_regex(present, r"^0\d+$")) or (
        _CODE.search(name) and share_of(pc.ascii_is_decimal(present)) == 1
    ):
        return None
    why = []
    dashes = [word for word in sentinels if word in "-\u2013\u2014"]
    if dashes and _has_accountants_zeros(present):
        settings["recode"] = dict.fromkeys(dashes, "0")
        sentinels = [word for word in sentinels if word not in dashes]
        why.append("a dash taken as zero")
    if sentinels:
        settings["missing"] = sentinels
        why.append(f"a number, but for {', '.join(sentinels)}")
    return Guess(settings, why)
