"""Tells a spreadsheet's row of totals from the record of, say, a merchant that is called Total."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from ..arrow import pc

MAY_BE_A_NAME = ["total", "sum"]
WORDS = [
    f"{word}{end}"
    for word in ("total", "subtotal", "grand total", "sum")
    for end in ("", "s", ":", "s:")
]
FIGURE = r"^\s*\d+([.,]\d+)?([eE]\+?\d+)?\s*$"
# A record does not by chance equal the sum of 10 others, or exceed the sum of 100.
FEWEST_TO_EQUAL, FEWEST_TO_EXCEED = 10, 100
NUMBER_TYPES = pa.float64(), pa.int64()


@dataclass
class _RunningTotal:
    """The sum of one column over earlier blocks, its non-zero terms, and whether it had a null."""

    total: float = 0
    terms: int = 0
    has_gap: bool = False


@dataclass
class TotalsFinder:
    """Finds rows of totals. It needs a file's blocks in order, since it sums the rows above."""

    key: tuple[str, ...]
    first_column: str | None  # the name under which the file's first column is read
    rows: int = 0
    above: dict[str, _RunningTotal] = field(default_factory=lambda: defaultdict(_RunningTotal))

    def find(
        self, first: pa.Array, written: Mapping[str, pa.Array], values: Mapping[str, pa.Array]
    ) -> np.ndarray:
        """Mark the rows that start with a word such as Total, and hold nothing else but sums."""
        words = _as_words(first)
        is_candidate = _is_among(words, WORDS)
        if is_candidate.any():
            for name, column in values.items():
                if column.type not in NUMBER_TYPES and name != self.first_column:
                    is_figure = pc.match_substring_regex(written[name].cast(pa.string()), FIGURE)
                    is_candidate &= _mask(pc.or_kleene(column.is_null(), is_figure))
        if self.first_column and values[self.first_column].type != pa.string():
            return is_candidate
        if self.first_column in self.key:
            return is_candidate
        others = {name: column for name, column in values.items() if name != self.first_column}
        is_confirmed = self._confirmed_by_rows_above(is_candidate, others)
        return is_candidate & (is_confirmed | ~_is_among(words, MAY_BE_A_NAME))

    def _confirmed_by_rows_above(
        self, is_candidate: np.ndarray, values: Mapping[str, pa.Array]
    ) -> np.ndarray:
        """Mark the candidates that sum the rows above, or leave empty a cell that those fill."""
        candidates = np.flatnonzero(is_candidate)
        is_certain, has_figure, has_other_figure = np.zeros((3, len(candidates)), bool)
        for name, column in values.items():
            above = self.above[name]
            is_summed = column.type in NUMBER_TYPES and name not in self.key
            if len(candidates):
                is_empty = _mask(column.is_null())
                gaps = above.has_gap + np.cumsum(is_empty & ~is_candidate)[candidates]
                has_enough_above = self.rows + candidates >= FEWEST_TO_EQUAL
                is_certain |= is_empty[candidates] & (gaps == 0) & has_enough_above
                if is_summed:
                    adds_up, is_beyond_chance = _match_sums(column, candidates, above)
                    has_figure |= adds_up
                    has_other_figure |= ~adds_up & ~is_empty[candidates]
                    is_certain |= is_beyond_chance
            above.has_gap |= column.null_count > 0
            if is_summed:
                records = column.filter(~is_candidate) if len(candidates) else column
                above.total += pc.sum(records.cast(pa.float64(), safe=False), min_count=0).as_py()
                above.terms += pc.sum(pc.not_equal(records, 0), min_count=0).as_py()
        self.rows += len(is_candidate)
        is_confirmed = np.zeros(len(is_candidate), bool)
        is_confirmed[candidates] = is_certain | (has_figure & ~has_other_figure)
        return is_confirmed


def may_hold_totals(first: pa.Array) -> bool:
    """Tell whether any cell of a file's first column is a word such as Total."""
    return bool(_is_among(_as_words(first), WORDS).any())


def _as_words(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(pc.ascii_lower(cells))


def _match_sums(
    column: pa.Array, candidates: np.ndarray, above: _RunningTotal
) -> tuple[np.ndarray, np.ndarray]:
    """Return two masks over the candidates: it sums the rows above, and that is beyond chance."""
    figures = pc.fill_null(column.cast(pa.float64(), safe=False), 0).to_numpy().copy()
    stated = figures[candidates]
    figures[candidates] = 0
    total = above.total + np.cumsum(figures)[candidates]
    terms = above.terms + np.cumsum(figures != 0)[candidates]

    def equals(sums: np.ndarray) -> np.ndarray:
        return np.isclose(stated, sums, rtol=1e-9, atol=0.0051) & (stated != 0)

    # The candidates above may have been subtotals, or records.
    with_candidates = equals(total + np.cumsum(stated) - stated)
    summed = np.where(equals(total), terms, with_candidates * (terms + np.arange(len(candidates))))
    is_subtotal = equals(np.diff(total, prepend=0)) & (np.diff(terms, prepend=0) >= FEWEST_TO_EQUAL)
    # A total also counts rejected rows, and those that another task read.
    exceeds = (terms >= FEWEST_TO_EXCEED) & (stated >= total) & (total > 0)
    return summed > 1, (summed >= FEWEST_TO_EQUAL) | is_subtotal | exceeds


def _is_among(texts: pa.Array, words: list[str]) -> np.ndarray:
    return _mask(pc.is_in(texts, pa.array(words)))


def _mask(booleans: pa.Array) -> np.ndarray:
    return np.array(pc.fill_null(booleans, False))
