"""Replaces card and account numbers with keyed hashes, wherever in a row they occur."""

import hmac
import re
import unicodedata
from base64 import b32encode

import pyarrow as pa

from ..arrow import pc
from ..masking import SHOWN

TOKEN = re.compile(r"tok_[a-z2-7]{24}(_\w{4})?")
FEWEST_TO_SHOW = 8
# 13 to 19 digits in one run, or grouped as on a card: 4-4-4-4, or 4-6-5 and 4-6-4.
_ANY_CARD = re.compile(
    r"(?<![\d.])(?:\d{13,19}|\d{4}([\W_]{1,3})(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))(?!\d)"
)


def token(number: str, secret: bytes) -> str:
    """Return 120 bits of the number's HMAC-SHA256, plus its last four characters if it is long.

    A value that is already a token is only lower-cased.
    """
    if TOKEN.fullmatch(number.lower()):
        return number.lower()
    plain = number if number.isdecimal() else _normalised(number)
    digest = b32encode(hmac.digest(secret, plain.encode(), "sha256")[:15]).decode().lower()
    if len(plain) < FEWEST_TO_SHOW:
        return f"tok_{digest}"
    return f"tok_{digest}_{plain[-SHOWN:]}"


def tokens(numbers: pa.Array, secret: bytes) -> pa.Array:
    hashed = [token(number, secret) if number else number for number in numbers.to_pylist()]
    return pa.array(hashed, pa.string())


def has_check_digit(number: str) -> bool:
    """Return whether the number passes the Luhn check, as one in ten does by chance."""
    digits = [int(digit) for digit in reversed(number)]
    return (sum(digits[::2]) + sum(sum(divmod(2 * d, 10)) for d in digits[1::2])) % 10 == 0


def tokenise_mentions(texts: pa.Array, numbers: pa.Array, row_tokens: pa.Array) -> pa.Array:
    """Where a text such as a memo quotes its row's number, in any spelling, put the token."""
    numbers = numbers.cast(pa.string())
    is_long = pc.and_(
        row_tokens.is_valid(), pc.greater_equal(pc.utf8_length(numbers), FEWEST_TO_SHOW)
    )
    min_digits = pc.min(_digit_count(numbers.filter(is_long))).as_py() or 0
    may_quote = pc.fill_null(pc.and_(is_long, _has_digits(texts, min_digits)), False)

    def replaced(text: str, number: str, row_token: str) -> str:
        plain, normal = _normalised(number), unicodedata.normalize("NFKC", text)
        if len(plain) < FEWEST_TO_SHOW or plain not in _normalised(normal):
            return text
        return re.sub(r"[\W_]*".join(plain), row_token, normal, flags=re.IGNORECASE)

    columns = (column.filter(may_quote).to_pylist() for column in (texts, numbers, row_tokens))
    changed = pa.array(map(replaced, *columns, strict=True), pa.string())
    return pc.replace_with_mask(texts, may_quote, changed)


def tokenise_card_numbers(texts: pa.Array, secret: bytes) -> pa.Array:
    """Replace anything with a card number's length and check digit by its token."""

    def replacement(match: re.Match[str]) -> str:
        digits = _normalised(unicodedata.normalize("NFKC", match[0]))
        return token(digits, secret) if has_check_digit(digits) else match[0]

    may_quote = _has_digits(texts, 13)
    changed = [_ANY_CARD.sub(replacement, text) for text in texts.filter(may_quote).to_pylist()]
    return pc.replace_with_mask(texts, may_quote, pa.array(changed, pa.string()))


def equals_card_number(values: pa.Array, numbers: pa.Array) -> pa.Array:
    """Mark the values of a numeric column that equal their row's card or account number."""
    values = values.cast(pa.float64(), safe=False)
    if (pc.max(values).as_py() or 0) < 10 ** (FEWEST_TO_SHOW - 1):
        return pa.repeat(False, len(values))
    digits = pc.replace_substring_regex(numbers.cast(pa.string()), r"\.0+$|[^\pL\pN]", "")
    is_long = pc.match_substring_regex(digits, rf"^\d{{{FEWEST_TO_SHOW},}}$")
    card_numbers = pc.if_else(is_long, digits, None).cast(pa.float64())
    return pc.fill_null(pc.equal(values, card_numbers), False)


def _digit_count(numbers: pa.Array) -> pa.Array:
    return pc.utf8_length(pc.replace_substring_regex(numbers.unique(), r"[.,]0+\s*$|\PN", ""))


def _has_digits(texts: pa.Array, count: int) -> pa.Array:
    pattern = rf"(?:\pN\PN*){{{min(count, 19)}}}"
    return pc.fill_null(pc.match_substring_regex(texts, pattern), False)


def _normalised(number: str) -> str:
    """Drop a spreadsheet's trailing `.0` and all punctuation, and lower-case the rest."""
    return re.sub(r"[\W_]", "", re.sub(r"^\s*(\d+)[.,]0+\s*$", r"\1", number)).lower()
