"""Keyed hashes in place of card and account numbers, and masks for wherever else those stray."""

import hmac
import re
from base64 import b32encode

import pyarrow as pa

from ..arrow import pc

TOKEN = re.compile(r"tok_[a-z2-7]{24}(_\w{4})?")
CARD_NUMBER = r"\d(?:[ -]?\d){11,}"
LONG_NUMBER = re.compile(rf"{CARD_NUMBER}|\d{{7,}}")
SHOWN, FEWEST_TO_SHOW = 4, 8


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


def masked(text: str) -> str:
    """With all but the end of each long number hidden."""
    return LONG_NUMBER.sub(lambda found: "*" * (len(found[0]) - SHOWN) + found[0][-SHOWN:], text)


def shape(text: str) -> str:
    """For a row whose cells cannot be told apart: 9 for each digit, and x for each letter."""
    return re.sub(r"[^\W\d_]", "x", re.sub(r"\d", "9", text))


def without_own_number(texts: pa.Array, numbers: pa.Array, own_tokens: pa.Array) -> pa.Array:
    """A memo may quote its row's card number, which becomes the token there too."""
    may_quote = pc.fill_null(pc.match_substring_regex(texts, CARD_NUMBER), False)
    may_quote = pc.and_(may_quote, own_tokens.is_valid())

    def cleared(text: str, number: str, own: str) -> str:
        if len(plain := _plain(number)) < FEWEST_TO_SHOW or plain not in _plain(text):
            return text
        return re.sub("[ -]?".join(map(re.escape, plain)), own, text, flags=re.IGNORECASE)

    columns = (own.filter(may_quote).cast(pa.string()) for own in (texts, numbers, own_tokens))
    changed = [*map(cleared, *(own.to_pylist() for own in columns), strict=True)]
    return pc.replace_with_mask(texts, may_quote, pa.array(changed, pa.string()))


def _plain(number: str) -> str:
    return re.sub(r"[\W_]", "", re.sub(r"^\s*(\d+)[.,]0+\s*$", r"\1", number)).lower()
