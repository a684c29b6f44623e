"""What can go wrong, worded as advice."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from ..udfs.masking import CARD_NUMBER, masked


class NightscoreError(Exception):
    """A failure whose message says all that a user needs."""

    exit_code = 1


class InputError(NightscoreError):
    """Bad input or usage. The stage that met it wrote nothing."""

    exit_code = 2


class NoSuchInput(InputError):
    """A path names nothing."""


class NoRows(InputError):
    """The task's source has no rows for a date."""


class NeedsSpark(InputError):
    """An expression lies outside the subset that can be evaluated on rows in memory."""


class NoJava(NightscoreError):
    """A step needs Spark, and the machine has no Java that it runs on."""


class GateError(NightscoreError):
    """A gate of the task was breached."""

    exit_code = 3


def root_cause(error: BaseException) -> str:
    """One line. Spark wraps a task's failure in stack traces, whose last exception is the cause."""
    text = f"{type(error).__name__}: {error}".strip()
    causes = re.findall(r"^(?:Caused by: |: )?([\w.]*(?:Error|Exception): .+)", text, re.MULTILINE)
    return masked(causes[-1] if causes else text.splitlines()[0], CARD_NUMBER)[:500]


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known name or, if none is close, lists them."""
    by_case = {option.lower(): option for option in known}
    if close := get_close_matches(name.lower(), by_case, n=1, cutoff=0.55):
        return f'The nearest is "{by_case[close[0]]}".'
    return f"There are: {listed(by_case.values())}." if by_case else ""


def listed(items: Iterable[object], most: int = 12) -> str:
    texts = [str(item)[:60] for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest
