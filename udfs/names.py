"""Column names as files spell them, and as tables store them."""

import re
import unicodedata
from collections.abc import Sequence


def snake_case(name: str) -> str:
    """`MonthlyIncome`, `monthly income` and `MONTHLY-INCOME` all become `monthly_income`."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", name)
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", words).lower()).strip("_")


def bare(name: str) -> str:
    """What is left of a name without its letter case and punctuation."""
    return snake_case(name).replace("_", "")


class NameIndex:
    """Finds names in a header, however either side spells them."""

    SPELLINGS = (str.strip, snake_case, bare)

    def __init__(self, names: Sequence[str]) -> None:
        self._positions: dict[tuple[int, str], list[int]] = {}
        for level, spelling in enumerate(self.SPELLINGS):
            for position, name in enumerate(names):
                self._positions.setdefault((level, spelling(name)), []).append(position)

    def find(self, *wanted: str) -> list[int]:
        """The positions that fit most closely: none if it is absent, several if it is ambiguous."""
        for level, spelling in enumerate(self.SPELLINGS):
            for name in wanted:
                if positions := self._positions.get((level, spelling(name))):
                    return positions
        return []
