"""Works out a file's decimal mark and order of day and month, from the cells that show them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import pyarrow as pa

from ...udfs.arrow import pc
from ...udfs.cleaning.dates import SERIAL, SERIAL_FORMAT, YEAR_LAST
from ...udfs.cleaning.matching import unwrapped
from ...udfs.cleaning.numbers import WRITTEN_WITH, tidied
from ...udfs.cleaning.rule import NUMERIC_TYPES, TIME_TYPES, Rule, Spelling
from ...udfs.errors import UnreadableFile
from ...udfs.reading.source import Layout, Rows
from ..task.columns import Source

MOST_BLOCKS = 32
FIRST_LOOK = 1000
# A typo should be a reject, and not make the whole file look mixed.
TOLERATED_SHARE = 0.01
# Nor should a typo decide for many cells: a verdict needs 3 votes, or one for every 30 doubts.
ENOUGH_VOTES, DOUBTS_PER_VOTE = 3, 30
FEWEST_TO_OVERRULE = 10
# Up to here, in 1982, a spreadsheet's date may as well be SAS's count of days from 1960.
LAST_AMBIGUOUS_SERIAL = 30_000


@dataclass
class _Evidence:
    """The evidence for one setting. A cell with one reading is a vote; with two, a doubt."""

    setting: str
    choices: tuple[str, str]
    votes: Counter[str] = field(default_factory=Counter)
    doubts: int = 0
    hints: Counter[str] = field(default_factory=Counter)  # count only where nothing votes
    examples: dict[str | None, str] = field(default_factory=dict)  # by choice, or None for a doubt

    def add(self, choice: str | None, name: str, cells: pa.Array) -> None:
        if len(cells):
            self.examples.setdefault(choice, f'"{cells[0]}" in {name}')
            if choice:
                self.votes[choice] += len(cells)
            else:
                self.doubts += len(cells)

    @property
    def is_in_doubt(self) -> bool:
        votes = self.votes.total()
        return votes < ENOUGH_VOTES and self.doubts > DOUBTS_PER_VOTE * votes

    def verdict(self, stated: str | None) -> Any:
        """Return the choice. A stated one holds, unless the file is plainly written otherwise."""
        advice = f'Set {self.setting} to "{self.choices[0]}" or "{self.choices[1]}".'
        winner, count = self.votes.most_common(1)[0] if self.votes else (None, 0)
        is_unanimous = count >= (1 - TOLERATED_SHARE) * self.votes.total()
        if stated:
            is_overruled = is_unanimous and count >= FEWEST_TO_OVERRULE and count > self.doubts
            return winner if is_overruled else stated
        if not is_unanimous:
            mixed = " and ".join(self.examples[choice] for choice in self.choices)
            raise UnreadableFile(f"mixes two spellings, as in {mixed}. {advice}")
        if not self.is_in_doubt:
            return winner
        if len(self.hints) == 1:
            return next(iter(self.hints))
        raise UnreadableFile(f"has {self.examples[None]}, which can be read two ways. {advice}")


def find_spelling(
    blocks: Iterable[Rows], layout: Layout, rules: Sequence[tuple[int, Rule]], source: Source
) -> Spelling:
    """Work out the file's spelling, reading further blocks for as long as it is in doubt."""
    decimal = _Evidence("source.decimal", (".", ","))
    order = _Evidence("source.date_order", ("day_first", "month_first"))
    for number, rows in enumerate(islice(blocks, MOST_BLOCKS)):
        if number == 0:
            _refuse_ambiguous_columns(rows, layout, rules)
        # Where no cell has a comma, and commas separate them, the mark is the point.
        is_point = (
            layout.separator == "," and source.decimal != "," and not rows.may_have_separators
        )
        texts = [
            (rule, _text_cells(rows, position))
            for position, rule in rules
            if rule.type in TIME_TYPES or (rule.type in NUMERIC_TYPES and not is_point)
            if rows.cells[position].type == pa.string()
        ]
        for rule, cells in texts:
            if rule.type in TIME_TYPES and not rule.format:
                _weigh_dates(unwrapped(cells), rule.name, order)
        for part in slice(FIRST_LOOK), slice(FIRST_LOOK, None):
            for rule, cells in texts:
                if rule.type in NUMERIC_TYPES and (not part.start or decimal.is_in_doubt):
                    _weigh_numbers(cells[part], rule, layout, decimal)
        knows_order = bool(source.date_order) or not order.is_in_doubt
        knows_decimal = bool(source.decimal) or not decimal.is_in_doubt
        if knows_order and knows_decimal:
            break
    # Files with semicolons are written with either decimal mark, so they have no default.
    default_mark = None if layout.separator == ";" else "."
    return Spelling(
        decimal.verdict(source.decimal) or default_mark, order.verdict(source.date_order)
    )


def _text_cells(rows: Rows, position: int) -> pa.Array:
    """Return a column's text cells. One held as a number says nothing about the spelling."""
    cells, is_typed = rows.cells[position], rows.is_typed.get(position)
    return cells if is_typed is None else cells.filter(pc.invert(is_typed))


def _refuse_ambiguous_columns(
    rows: Rows, layout: Layout, rules: Sequence[tuple[int, Rule]]
) -> None:
    for position, rule in rules:
        if (
            "%" in (rule.unit or "")
            and not layout.shows_percent
            and rows.is_typed[position].true_count
        ):
            raise UnreadableFile(
                f"does not tell whether the numbers in {rule.name} are fractions that it shows as "
                "percentages. Save it as .xlsx or as CSV."
            )
        if rule.type in TIME_TYPES and not rule.format:
            cells = unwrapped(rows.cells[position].unique().cast(pa.string()))
            serials = cells.filter(pc.match_substring_regex(cells, SERIAL))
            is_mostly_serials = 2 * len(serials) > len(cells.drop_null())
            if is_mostly_serials and pc.max(serials).as_py() < str(LAST_AMBIGUOUS_SERIAL):
                raise UnreadableFile(
                    f'has "{serials[0]}" in {rule.name}, which can be read two ways. Set the '
                    f'column\'s format to "{SERIAL_FORMAT}" for a spreadsheet, or to '
                    '"days since 1960-01-01" for SAS.'
                )


def _weigh_numbers(cells: pa.Array, rule: Rule, layout: Layout, evidence: _Evidence) -> None:
    marked = cells.filter(pc.match_substring_regex(cells, r"[.,]"))
    if not len(marked):
        return
    if rule.unit:
        marked = pc.replace_substring(marked, rule.unit, "")
    marked = tidied(unwrapped(marked))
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
    if not len(cells):
        return
    parts = pc.extract_regex(cells, YEAR_LAST)
    first, second = (parts.field(part).cast(pa.int8()).to_numpy() for part in ("first", "second"))
    evidence.add("day_first", name, cells.filter((first > 12) & (second <= 12)))
    evidence.add("month_first", name, cells.filter((first <= 12) & (second > 12)))
    evidence.add(None, name, cells.filter((first <= 12) & (second <= 12) & (first != second)))
