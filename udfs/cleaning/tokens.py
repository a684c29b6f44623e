"""Keyed hashes in place of card and account numbers, wherever in a row those stand."""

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
    """120 bits of HMAC-SHA256, and the last four characters. A token stands for itself."""
    if TOKEN.fullmatch(number.lower()):
        return number.lower()
    plain = number if number.isdecimal() else _plain(number)
    digest = b32encode(hmac.digest(secret, plain.encode(), "sha256")[:15]).decode().lower()
    return f"tok_{digest}" + f"_{plain[-SHOWN:]}" * (len(plain) >= FEWEST_TO_SHOW)


def tokens(numbers: pa.Array, secret: bytes) -> pa.Array:
    return pa.array([own and token(own, secret) for own in numbers.to_pylist()], pa.string())


def has_check_digit(number: str) -> bool:
    """Luhn's, which one number in ten has by chance."""
    digits = [int(digit) for digit in reversed(number)]
    return (sum(digits[::2]) + sum(sum(divmod(2 * d, 10)) for d in digits[1::2])) % 10 == 0


def without_own_number(texts: pa.Array, numbers: pa.Array, own_tokens: pa.Array) -> pa.Array:
    """A memo may quote its row's number in any spelling, which becomes the token there too."""
    numbers = numbers.cast(pa.string())
    is_long = pc.and_(
        own_tokens.is_valid(), pc.greater_equal(pc.utf8_length(numbers), FEWEST_TO_SHOW)
    )
    fewest = pc.min(_digit_count(numbers.filter(is_long))).as_py() or 0
    may_quote = pc.fill_null(pc.and_(is_long, _has_digits(texts, fewest)), False)

    def cleared(text: str, number: str, own_token: str) -> str:
        plain, normal = _plain(number), unicodedata.normalize("NFKC", text)
        if len(plain) < FEWEST_TO_SHOW or plain not in _plain(normal):
            return text
        return re.sub(r"[\W_]*".join(plain), own_token, normal, flags=re.IGNORECASE)

    columns = (column.filter(may_quote).to_pylist() for column in (texts, numbers, own_tokens))
    changed = pa.array(map(cleared, *columns, strict=True), pa.string())
    return pc.replace_with_mask(texts, may_quote, changed)


def without_any_card(texts: pa.Array, secret: bytes) -> pa.Array:
    """Whatever has a card number's length and check digit becomes its token."""

    def hidden(found: re.Match[str]) -> str:
        digits = _plain(unicodedata.normalize("NFKC", found[0]))
        return token(digits, secret) if has_check_digit(digits) else found[0]

    may_quote = _has_digits(texts, 13)
    changed = [_ANY_CARD.sub(hidden, text) for text in texts.filter(may_quote).to_pylist()]
    return pc.replace_with_mask(texts, may_quote, pa.array(changed, pa.string()))


def is_own_number(values: pa.Array, numbers: pa.Array) -> pa.Array:
    """Which values of a numeric column are their row's number."""
    values = values.cast(pa.float64(), safe=False)
    if (pc.max(values).as_py() or 0) < 10 ** (FEWEST_TO_SHOW - 1):
        return pa.repeat(False, len(values))
    digits = pc.replace_substring_regex(numbers.cast(pa.string()), r"\.0+$|[^\pL\pN]", "")
    is_long = pc.match_substring_regex(digits, rf"^\d{{{FEWEST_TO_SHOW},}}$")
    own = pc.if_else(is_long, digits, None).cast(pa.float64())
    return pc.fill_null(pc.equal(values, own), False)


def _digit_count(numbers: pa.Array) -> pa.Array:
    return pc.utf8_length(pc.replace_substring_regex(numbers.unique(), r"[.,]0+\s*$|\PN", ""))


def _has_digits(texts: pa.Array, count: int) -> pa.Array:
    pattern = rf"(?:\pN\PN*){{{min(count, 19)}}}"
    return pc.fill_null(pc.match_substring_regex(texts, pattern), False)


def _plain(number: str) -> str:
    return re.sub(r"[\W_]", "", re.sub(r"^\s*(\d+)[.,]0+\s*$", r"\1", number)).lower()
