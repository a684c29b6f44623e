"""Guesses a column's type and missing values from its cells."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from ...udfs.arrow import pc
from ...udfs.cleaning.cells import FALSE_WORDS, TRUE_WORDS
from ...udfs.cleaning.dates import to_timestamps
from ...udfs.cleaning.numbers import plain_numbers
from ...udfs.cleaning.rule import NEVER_A_VALUE
from ...udfs.cleaning.tokens import has_check_digit

# So few odd cells are typos, which should be rejects and not change the column's type.
STRAY_SHARE = 0.002
MOST_SENTINELS = 4
MOST_LISTED = 20
_IDENTIFIER = re.compile(r"(^|_)(id|uuid|guid|identifier|ssn|iban)($|_)|^(customer|user|member)id$")
_PERHAPS_IDENTIFIER = re.compile(
    r"(^|_)(no|nr|num|number|key|ref|reference|index|row|card|account|phone|pan)$|^unnamed|^column_1$"
)
_CARD = re.compile(r"card|(^|_)(pan|cc|ccn|ccnum)($|_)")
_CODE = re.compile(r"(^|_)(zip|zipcode|postcode|postal|mcc|code)($|_)")


@dataclass
class Guess:
    """A column's entry in the task, and why."""

    settings: dict[str, Any]
    why: list[str] = field(default_factory=list)

    @property
    def type(self) -> str:
        return self.settings["type"]


def guess_column(name: str, cells: pa.Array) -> Guess:
    is_missing = pc.is_in(pc.utf8_lower(cells), pa.array(NEVER_A_VALUE))
    present = cells.filter(pc.invert(is_missing)).drop_null()
    if not len(present):
        return Guess({"type": "text"}, ["empty in the sample, so not a feature"])
    if _is_card_number(name, present):
        return Guess({"type": "text", "token": "true"}, ["card numbers, so stored as tokens"])
    if _is_identifier(name, present):
        return Guess({"type": "text"}, ["an identifier, so not a feature"])
    return _as_time(name, present) or as_number(name, present) or as_category(cells)


def as_category(cells: pa.Array) -> Guess:
    """Each value under its commonest spelling, so that another letter case is the same value."""
    counts = value_counts(cells)
    spelled = {value.lower(): value for value, _ in reversed(counts.most_common())}
    if len(spelled) > max(50, counts.total() / 2):
        return Guess({"type": "text"}, ["mostly distinct text, so not a feature"])
    # `None` is often an answer, and NA may be one among other two-letter codes.
    real = (
        {"none", "na"}
        if all(len(value) == 2 for value in spelled) and len(spelled) > 3
        else {"none"}
    )
    missing = [spelled.pop(word) for word in NEVER_A_VALUE if word in spelled and word not in real]
    settings: dict[str, Any] = {"type": "category", **({"missing": missing} if missing else {})}
    if len(spelled) == 2 and spelled.keys() & TRUE_WORDS and spelled.keys() & FALSE_WORDS:
        return Guess({"type": "boolean"})
    if len(spelled) <= MOST_LISTED:
        settings |= {"allowed": sorted(spelled.values()), "outside": "keep"}
    return Guess(settings)


def value_counts(cells: pa.Array) -> Counter[str]:
    values, counts = cells.drop_null().value_counts().flatten()
    return Counter(dict(zip(values.to_pylist(), counts.to_pylist(), strict=True)))


def _share(mask: pa.Array) -> float:
    return pc.mean(pc.fill_null(mask, False)).as_py()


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
    if _share(pc.ascii_is_decimal(present)) < 1:
        return False
    lengths = pc.utf8_length(present).to_numpy()
    if lengths.max() > 15 or (lengths.min() >= 9 and _PERHAPS_IDENTIFIER.search(name)):
        return True
    if distinct < max(20, 0.95 * len(present)):
        return False
    numbers = present.cast(pa.int64()).to_numpy()
    counts_rows = np.ptp(numbers) < 2 * distinct or (np.diff(numbers) > 0).all()
    return bool(counts_rows or _PERHAPS_IDENTIFIER.search(name))


def _as_time(name: str, present: pa.Array) -> Guess | None:
    head = present[:2000]
    if _share(pc.ascii_is_decimal(head)) > 0.5 and not re.search(
        r"date|day|dob|(^|_)dt($|_)", name
    ):
        return None
    readings = [to_timestamps(head, order, None) for order in ("day_first", "month_first")]
    if _share(pc.coalesce(*readings).is_valid()) < 0.9:
        return None
    return Guess({"type": "timestamp" if _share(pc.match_substring(head, ":")) else "date"})


def as_number(name: str, present: pa.Array) -> Guess | None:
    settings: dict[str, Any] = {"type": "number"}
    if _share(pc.ends_with(present, "%")) > 0.9:
        settings["unit"] = "%"
        present = pc.utf8_rtrim(present, "% ")
    odd = present.filter(plain_numbers(present, ".").is_null())
    odd = value_counts(odd.filter(plain_numbers(odd, ",").is_null()))
    numbers = len(present.unique()) - len(odd)
    words = [value for value, _ in odd.most_common() if not re.search(r"\d", value)]
    # A band such as ">60" says something, and would be lost as a missing value.
    is_mostly_numbers = numbers > (2 * len(words) + 2 if words else 0)
    sentinels = words[:MOST_SENTINELS] if is_mostly_numbers else []
    if odd.total() - sum(odd[word] for word in sentinels) > STRAY_SHARE * len(present):
        return None
    if _share(pc.match_substring_regex(present, r"^0\d+$")) or (
        _CODE.search(name) and _share(pc.ascii_is_decimal(present)) == 1
    ):
        return None
    why = [f"a number, but for {', '.join(sentinels)}"] if sentinels else []
    return Guess(settings | ({"missing": sentinels} if sentinels else {}), why)
