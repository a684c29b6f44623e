"""Column names as files spell them, and as tables store them."""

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
    """Snake case that keeps what symbols mean: `Paid %` becomes `paid_pct`."""
    return snake_case(name.translate({ord(s): f" {w} " for s, w in MEANINGFUL_SYMBOLS.items()}))


def bare(name: str) -> str:
    """What is left of a name without its letter case and punctuation."""
    return snake_case(name).replace("_", "")


class Match(NamedTuple):
    distance: int  # the position of the spelling under which the two names are equal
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
    WITH_SYMBOLS = 4  # so many of those keep them

    def __init__(self, names: Sequence[str]) -> None:
        self._positions: dict[tuple[int, str], list[int]] = {}
        for distance, spelling in enumerate(self.SPELLINGS):
            for position, name in enumerate(names):
                self._positions.setdefault((distance, spelling(name)), []).append(position)

    def match(self, *wanted: str, keeps_symbols: bool = False) -> Match | None:
        """The positions that fit most closely. Several mean that it is ambiguous."""
        spellings = self.SPELLINGS[: self.WITH_SYMBOLS] if keeps_symbols else self.SPELLINGS
        for distance, spelling in enumerate(spellings):
            for name in wanted:
                if positions := self._positions.get((distance, spelling(name))):
                    return Match(distance, name, positions)
        return None

    def has_twin(self, name: str) -> bool:
        """Whether several names differ from this one in no more than case and punctuation."""
        return len(self._positions.get((self.SPELLINGS.index(bare), bare(name)), ())) > 1

    def find(self, *wanted: str) -> list[int]:
        match = self.match(*wanted)
        return match.positions if match else []
