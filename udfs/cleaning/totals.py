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
# A record equals the sum of so many others by no chance, nor exceeds that of so many.
FEWEST_TO_EQUAL, FEWEST_TO_EXCEED = 10, 100
NUMBER_TYPES = pa.float64(), pa.int64()


@dataclass
class _Above:
    """One column, in the rows of earlier blocks."""

    total: float = 0
    terms: int = 0
    has_gap: bool = False


@dataclass
class TotalsFinder:
    """Takes a file's blocks in order, since a total is known by the rows above it."""

    key: tuple[str, ...]
    first_column: str | None  # the name under which the file's first column is read
    rows: int = 0
    above: dict[str, _Above] = field(default_factory=lambda: defaultdict(_Above))

    def find(
        self, first: pa.Array, written: Mapping[str, pa.Array], values: Mapping[str, pa.Array]
    ) -> np.ndarray:
        """The rows that start with a word such as Total, and hold nothing else but sums."""
        words = pc.utf8_trim_whitespace(pc.ascii_lower(first))
        is_candidate = _is_among(words, WORDS)
        if is_candidate.any():
            for name, column in values.items():
                if column.type not in NUMBER_TYPES and name != self.first_column:
                    is_figure = pc.match_substring_regex(written[name].cast(pa.string()), FIGURE)
                    is_candidate &= _mask(pc.or_kleene(column.is_null(), is_figure))
        is_typed = self.first_column and values[self.first_column].type != pa.string()
        if is_typed or self.first_column in self.key:
            return is_candidate
        others = {name: column for name, column in values.items() if name != self.first_column}
        is_shown = self._is_shown_by_the_rows_above(is_candidate, others)
        return is_candidate & (is_shown | ~_is_among(words, MAY_BE_A_NAME))

    def _is_shown_by_the_rows_above(
        self, is_candidate: np.ndarray, values: Mapping[str, pa.Array]
    ) -> np.ndarray:
        """Its figures add them up, or it leaves a cell empty that all of them fill."""
        at = np.flatnonzero(is_candidate)
        is_certain, has_figure, has_other_figure = np.zeros((3, len(at)), bool)
        for name, column in values.items():
            above, is_summed = (
                self.above[name],
                column.type in NUMBER_TYPES and name not in self.key,
            )
            if len(at):
                is_empty = _mask(column.is_null())
                gaps = above.has_gap + np.cumsum(is_empty & ~is_candidate)[at]
                is_certain |= is_empty[at] & (gaps == 0) & (self.rows + at >= FEWEST_TO_EQUAL)
                if is_summed:
                    adds_up, is_beyond_chance = _sums(column, at, above)
                    has_figure |= adds_up
                    has_other_figure |= ~adds_up & ~is_empty[at]
                    is_certain |= is_beyond_chance
            above.has_gap |= column.null_count > 0
            if is_summed:
                records = column.filter(~is_candidate) if len(at) else column
                above.total += pc.sum(records.cast(pa.float64(), safe=False), min_count=0).as_py()
                above.terms += pc.sum(pc.not_equal(records, 0), min_count=0).as_py()
        self.rows += len(is_candidate)
        is_shown = np.zeros(len(is_candidate), bool)
        is_shown[at] = is_certain | (has_figure & ~has_other_figure)
        return is_shown


def _sums(column: pa.Array, at: np.ndarray, above: _Above) -> tuple[np.ndarray, np.ndarray]:
    """Whether each candidate's figure is a sum of rows above it, and whether that is certain."""
    figures = pc.fill_null(column.cast(pa.float64(), safe=False), 0).to_numpy().copy()
    own, figures[at] = figures[at], 0
    total, terms = above.total + np.cumsum(figures)[at], above.terms + np.cumsum(figures != 0)[at]

    def equals(sums: np.ndarray) -> np.ndarray:
        return np.isclose(own, sums, rtol=1e-9, atol=0.0051) & (own != 0)

    # The candidates above may have been subtotals, or records.
    with_candidates = equals(total + np.cumsum(own) - own)
    summed = np.where(equals(total), terms, with_candidates * (terms + np.arange(len(at))))
    is_subtotal = equals(np.diff(total, prepend=0)) & (np.diff(terms, prepend=0) >= FEWEST_TO_EQUAL)
    # A total also counts rejected rows, and those that another task read.
    exceeds = (terms >= FEWEST_TO_EXCEED) & (own >= total) & (total > 0)
    return summed > 1, (summed >= FEWEST_TO_EQUAL) | is_subtotal | exceeds


def _is_among(texts: pa.Array, words: list[str]) -> np.ndarray:
    return _mask(pc.is_in(texts, pa.array(words)))


def _mask(booleans: pa.Array) -> np.ndarray:
    return np.array(pc.fill_null(booleans, False))
