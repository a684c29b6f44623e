"""Hides card and account numbers in text that people will read: messages, logs and rejects."""

import re

SHOWN = 4
# Digits in a run, or in groups as a card prints them, whatever stands between the groups.
CARD_NUMBER = re.compile(r"\d(?:[ -]?\d){11,}|\d{4}(?:[\W_]{1,3}\d{3,7}){2,4}")
LONG_NUMBER = re.compile(rf"{CARD_NUMBER.pattern}|\d{{7,}}")


def masked(text: str, numbers: re.Pattern[str] = LONG_NUMBER) -> str:
    """Hide all but the end of each long number."""
    return numbers.sub(lambda match: "*" * (len(match[0]) - SHOWN) + match[0][-SHOWN:], text)


def shape(text: str) -> str:
    """Replace each digit by 9 and each letter by x, to show a row that cannot be split safely."""
    return re.sub(r"[^\W\d_]", "x", re.sub(r"\d", "9", text))
