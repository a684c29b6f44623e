"""Normalises column names, and finds them in a header however they are spelled."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

# A count or a share is another column than the thing itself: "# Late" is not "Late".
MEANINGFUL_SYMBOLS = {"%": "pct", "#": "num"}


def snake_case(name: str) -> str:
    """`MonthlyIncome`, `monthly income` and `MONTHLY-INCOME` all become `monthly_income`."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", name)
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", words).lower()).strip("_")


def spelled_out(name: str) -> str:
    """Return snake case with symbols turned into words: `Paid %` becomes `paid_pct`."""
    words = {ord(symbol): f" {word} " for symbol, word in MEANINGFUL_SYMBOLS.items()}
    return snake_case(name.translate(words))


def bare(name: str) -> str:
    """Return the name in lower case, without spaces or punctuation."""
    return snake_case(name).replace("_", "")


class Match(NamedTuple):
    distance: int  # index of the first of NameIndex.SPELLINGS under which the names are equal
    name: str
    positions: list[int]


class NameIndex:
    """Finds names in a header, however either side spells them."""

    SPELLINGS = (
        str.strip,
        lambda name: name.strip().casefold(),
        spelled_out,
        lambda name: spelled_out(name).replace("_", ""),
        snake_case,
        bare,
    )
    WITH_SYMBOLS = 4  # the first four spellings keep the meaning of % and #

    def __init__(self, names: Sequence[str]) -> None:
        self._positions: dict[tuple[int, str], list[int]] = {}
        for distance, spelling in enumerate(self.SPELLINGS):
            for position, name in enumerate(names):
                self._positions.setdefault((distance, spelling(name)), []).append(position)

    def match(self, *names: str, keeps_symbols: bool = False) -> Match | None:
        """Return the closest match for any of the names. Several positions mean it is ambiguous."""
        spellings = self.SPELLINGS[: self.WITH_SYMBOLS] if keeps_symbols else self.SPELLINGS
        for distance, spelling in enumerate(spellings):
            for name in names:
                if positions := self._positions.get((distance, spelling(name))):
                    return Match(distance, name, positions)
        return None

    def has_twin(self, name: str) -> bool:
        """Return whether several headers equal this name but for case and punctuation."""
        return len(self._positions.get((self.SPELLINGS.index(bare), bare(name)), ())) > 1

    def find(self, *names: str) -> list[int]:
        """Return the header positions of the closest match, or an empty list."""
        match = self.match(*names)
        return match.positions if match else []
