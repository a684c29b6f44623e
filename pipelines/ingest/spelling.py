"""Works out a file's decimal mark and order of day and month, from the cells that show them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import pyarrow as pa

from ...udfs.arrow import pc
from ...udfs.cleaning.dates import YEAR_LAST
from ...udfs.cleaning.numbers import WRITTEN_WITH, tidied
from ...udfs.cleaning.rule import NUMERIC_TYPES, TIME_TYPES, Rule, Spelling
from ...udfs.reading.source import Layout, Rows, UnreadableFile
from ..task.columns import Source

MOST_BLOCKS = 32
FIRST_LOOK = 1000
# A typo should be a reject, and not make the whole file look mixed.
TOLERATED_SHARE = 0.01


@dataclass
class _Evidence:
    """Cells that can be read only one way are votes; those that can be read two ways are doubts."""

    setting: str
    choices: tuple[str, str]
    votes: Counter[str] = field(default_factory=Counter)
    hints: Counter[str] = field(default_factory=Counter)  # count only where nothing votes
    examples: dict[str | None, str] = field(default_factory=dict)  # by choice, or None for a doubt

    def add(self, choice: str | None, name: str, cells: pa.Array) -> None:
        if len(cells):
            self.examples.setdefault(choice, f'"{cells[0]}" in {name}')
            if choice:
                self.votes[choice] += len(cells)

    @property
    def is_in_doubt(self) -> bool:
        return None in self.examples and not self.votes

    def verdict(self, stated: str | None) -> Any:
        advice = f'Set {self.setting} to "{self.choices[0]}" or "{self.choices[1]}".'
        if self.votes:
            winner, count = self.votes.most_common(1)[0]
            if count >= (1 - TOLERATED_SHARE) * self.votes.total() or stated:
                return stated if len(self.votes) > 1 and stated else winner
            mixed = " and ".join(self.examples[choice] for choice in self.choices)
            raise UnreadableFile(f"mixes two spellings, as in {mixed}. {advice}")
        if stated or not self.is_in_doubt:
            return stated
        if len(self.hints) == 1:
            return next(iter(self.hints))
        raise UnreadableFile(f"has {self.examples[None]}, which can be read two ways. {advice}")


def find_spelling(
    blocks: Iterable[Rows], layout: Layout, rules: Sequence[tuple[int, Rule]], source: Source
) -> Spelling:
    """Read on while in doubt. The task's settings decide only what the file leaves open."""
    decimal = _Evidence("source.decimal", (".", ","))
    order = _Evidence("source.date_order", ("day_first", "month_first"))
    for rows in islice(blocks, MOST_BLOCKS):
        texts = [(rule, rows.cells[at]) for at, rule in rules if rows.cells[at].type == pa.string()]
        for rule, cells in texts:
            if rule.type in TIME_TYPES and not rule.format:
                _weigh_dates(pc.utf8_trim_whitespace(cells.unique()), rule.name, order)
        for part in slice(FIRST_LOOK), slice(FIRST_LOOK, None):
            for rule, cells in texts:
                if rule.type in NUMERIC_TYPES and (not part.start or decimal.is_in_doubt):
                    _weigh_numbers(cells[part], rule, layout, decimal)
        if not (order.is_in_doubt or (decimal.is_in_doubt and not source.decimal)):
            break
    # Files with semicolons come from both camps, so there nothing is assumed.
    usual = None if layout.separator == ";" else "."
    return Spelling(decimal.verdict(source.decimal) or usual, order.verdict(source.date_order))


def _weigh_numbers(cells: pa.Array, rule: Rule, layout: Layout, evidence: _Evidence) -> None:
    marked = cells.filter(pc.match_substring_regex(cells, r"[.,]"))
    if rule.unit:
        marked = pc.replace_substring(marked, rule.unit, "")
    marked = tidied(pc.utf8_trim_whitespace(marked))
    point, comma = (pc.match_substring_regex(marked, WRITTEN_WITH[mark]) for mark in ".,")
    evidence.add(".", rule.name, marked.filter(pc.and_not(point, comma)))
    evidence.add(",", rule.name, marked.filter(pc.and_not(comma, point)))
    doubtful = marked.filter(pc.and_(point, comma))
    if layout.separator == ",":  # there, 1.234 is how every program writes a fraction
        doubtful = doubtful.filter(pc.match_substring(doubtful, ","))
    evidence.add(None, rule.name, doubtful)
    if rule.type != "number":  # a whole number has no fraction, so its mark groups thousands
        fractions = [cell for cell in doubtful.to_pylist() if not cell.endswith("000")]
        evidence.hints.update("." if "," in cell else "," for cell in fractions)


def _weigh_dates(cells: pa.Array, name: str, evidence: _Evidence) -> None:
    cells = cells.filter(pc.match_substring_regex(cells, YEAR_LAST))
    parts = pc.extract_regex(cells, YEAR_LAST)
    first, second = (parts.field(part).cast(pa.int8()).to_numpy() for part in ("first", "second"))
    evidence.add("day_first", name, cells.filter((first > 12) & (second <= 12)))
    evidence.add("month_first", name, cells.filter((first <= 12) & (second > 12)))
    evidence.add(None, name, cells.filter((first <= 12) & (second <= 12) & (first != second)))
