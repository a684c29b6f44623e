"""Sorts a block of rows into records and rejects."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..arrow import pc
from ..masking import masked, shape
from ..reading.source import Layout, LazyColumns, NumberColumns, Rows
from .cells import clean, clean_parsed, takes_numbers
from .erased import ERASED, Erased
from .hmda import without_unknown_tracts
from .rule import Rule, Spelling
from .tokens import equals_card_number, tokenise_card_numbers, tokenise_mentions
from .totals import NUMBER_TYPES, TotalsFinder

LONGEST_KEPT_TEXT = 10_000
REJECT_TEXTS = ("reason", "column_name", "value", "raw")


@dataclass(frozen=True)
class CleaningPlan:
    """Everything needed to turn one file's rows into records."""

    layout: Layout
    spelling: Spelling
    # Each rule's source is a position in the header, a constant for every row, or None if absent.
    inputs: tuple[tuple[Rule, int | str | None], ...]
    source_file: str
    key: tuple[str, ...] = ()
    is_masked: bool = False  # whether rejects must hide long numbers
    dated_by: str | None = None  # the column that tells a reject's batch
    is_hmda: bool = False
    erased: tuple[Erased, ...] = ()

    @property
    def positions(self) -> dict[str, int]:
        """Map the name of each column that the file has to its position in the header."""
        return {rule.name: source for rule, source in self.inputs if isinstance(source, int)}

    @property
    def numbers(self) -> NumberColumns:
        """Name the columns that need not be read as text."""
        numeric = {at for rule, at in self.inputs if isinstance(at, int) and takes_numbers(rule)}
        return NumberColumns(sorted(numeric), self.spelling.decimal)


class Example(NamedTuple):
    source_file: str
    source_row: int
    value: str | None


@dataclass
class Tally:
    """Counts of the rows read, the rejects and the changed cells, with an example of each fault."""

    rows: Counter[str] = field(default_factory=Counter)  # by file
    rejects: Counter[tuple[str | None, str]] = field(default_factory=Counter)  # column, reason
    examples: dict[tuple[str | None, str], Example] = field(default_factory=dict)  # the first
    changes: Counter[tuple[str, str]] = field(default_factory=Counter)  # column, change
    summed_hashes: Counter[str] = field(default_factory=Counter)  # of a table's rows, by its name

    def add(self, later: Tally) -> None:
        self.rows.update(later.rows)
        self.rejects.update(later.rejects)
        self.changes.update(later.changes)
        self.summed_hashes.update(later.summed_hashes)
        self.examples = later.examples | self.examples


class Origin(NamedTuple):
    """Where some consecutive rows of a block come from."""

    source_file: str
    first_row: int
    rows: int


class Block(NamedTuple):
    """The rows of a block that could be split into cells."""

    positions: np.ndarray  # among all of the block's rows
    written: Mapping[str, pa.Array]  # the cells before cleaning
    values: dict[str, pa.Array]


class RowFault(NamedTuple):
    reason: str
    column: str | None = None


class RowSorter:
    """Cleans the blocks of one file split, in order, or one block of several whole files."""

    def __init__(self, plan: CleaningPlan) -> None:
        self.plan, self.tally = plan, Tally()
        self.secrets = {rule.name: rule.secret for rule, _ in plan.inputs if rule.secret}
        self.sources = {rule.name: source for rule, source in plan.inputs}
        self.positions = plan.positions
        first = next((name for name, at in plan.positions.items() if at == 0), None)
        self.totals = TotalsFinder(plan.key, first)

    def sort_out(self, rows: Rows, origins: Sequence[Origin]) -> tuple[dict, dict]:
        """Return the columns of a block's records, and of its rejects with their first faults."""
        written = LazyColumns(self.sources, partial(self._cells, rows))
        block = Block(np.delete(np.arange(rows.count), list(rows.broken)), written, {})
        faults = {position: RowFault(reason) for position, reason in rows.broken.items()}
        self._clean(rows, block, faults)
        self._hide_numbers(block, faults)
        if self.plan.layout.format == "delimited":
            in_file = {name: block.values[name] for name in self.positions}
            is_total = self.totals.find(rows.cells[0], block.written, in_file)
            faults |= dict.fromkeys(block.positions[is_total].tolist(), RowFault("a row of totals"))
        for people in self.plan.erased:
            theirs = block.positions[people.positions(block.values)]
            faults |= dict.fromkeys(theirs.tolist(), RowFault(ERASED))
        origin = _origin_columns(origins)
        rejects = self._rejects(rows, block, faults, origin)
        records = {
            name: values.take(block.positions) if rows.broken else values
            for name, values in origin.items()
        } | block.values
        is_good = ~np.isin(block.positions, list(faults))
        if not is_good.all():
            records = {name: values.filter(is_good) for name, values in records.items()}
        self.tally.rows.update({part.source_file: part.rows for part in origins})
        return records, rejects

    def _cells(self, rows: Rows, name: str) -> pa.Array:
        if isinstance(source := self.sources[name], int):
            return rows.cells[source]
        return pa.repeat(pa.scalar(source, pa.string()), rows.count - len(rows.broken))

    def _clean(self, rows: Rows, block: Block, faults: dict[int, RowFault]) -> None:
        """Fill `block` with every column's values, and add their faults to `faults`."""
        for rule, _ in self.plan.inputs:
            position, spelling = self.positions.get(rule.name, -1), self.plan.spelling
            cells = partial(block.written.__getitem__, rule.name)
            if position in rows.numbers and takes_numbers(rule):
                cleaned = clean_parsed(rows.numbers[position], cells, rule, spelling)
            else:
                cleaned = clean(cells(), rule, spelling, rows.is_typed.get(position))
            block.values[rule.name] = cleaned.values
            self.tally.changes.update({(rule.name, how): n for how, n in cleaned.changes.items()})
            if cleaned.faults is not None:
                at_fault = block.positions[np.asarray(cleaned.faults.is_valid())].tolist()
                reasons = cleaned.faults.drop_null().to_pylist()
                for position, reason in zip(at_fault, reasons, strict=True):
                    faults.setdefault(position, RowFault(reason, rule.name))
        if self.plan.is_hmda:
            self.tally.changes.update(without_unknown_tracts(block.values))

    def _hide_numbers(self, block: Block, faults: dict[int, RowFault]) -> None:
        """Keep a number that is stored as a token from leaking through the row's other columns."""
        for rule, _ in self.plan.inputs:
            if rule.secret:
                continue
            for name, secret in self.secrets.items():
                values, numbers = block.values[rule.name], block.written[name]
                if values.type == pa.string():
                    values = tokenise_mentions(values, numbers, block.values[name])
                    if rule.is_free_text:
                        values = tokenise_card_numbers(values, secret)
                    block.values[rule.name] = values
                elif values.type in NUMBER_TYPES:
                    fault = RowFault(f"the number that {name} stores as a token", rule.name)
                    is_leak = np.asarray(equals_card_number(values, numbers))
                    for position in block.positions[is_leak].tolist():
                        faults.setdefault(position, fault)

    def _rejects(
        self, rows: Rows, block: Block, faults: dict[int, RowFault], origin: dict[str, pa.Array]
    ) -> dict:
        """Return the columns of the block's rejects, and count them in the tally."""
        positions = np.array(sorted(faults), np.int64)
        is_split = np.isin(positions, block.positions)
        in_block = pa.array(np.searchsorted(block.positions, positions), mask=~is_split)
        ordered = [faults[position] for position in positions.tolist()]
        origin = {name: values.take(positions) for name, values in origin.items()}
        cells = self._shown_cells(block, in_block) if faults else []
        values = [
            _truncated(row.get(fault.column or ""))
            for fault, row in zip(ordered, cells, strict=True)
        ]
        examples = map(
            Example, *(column.to_pylist() for column in origin.values()), values, strict=True
        )
        for fault, example in zip(ordered, examples, strict=True):
            self.tally.rejects[fault.column, fault.reason] += 1
            self.tally.examples.setdefault((fault.column, fault.reason), example)
        raw = rows.raw(positions)
        is_all_declared = {*self.positions.values()} >= {*range(len(self.plan.layout.names))}
        if self.secrets or self.plan.is_masked or not is_all_declared:
            raw = [
                json.dumps(row, ensure_ascii=False) if has_cells else shape(text)
                for text, row, has_cells in zip(raw, cells, is_split, strict=True)
            ]
        elif self.plan.erased:  # nothing tells whose a row is that cannot be split
            raw = [
                text if known else shape(text) for text, known in zip(raw, is_split, strict=True)
            ]
        rejects = {
            **origin,
            "reason": [fault.reason for fault in ordered],
            "column_name": [fault.column for fault in ordered],
            "value": values,
            "raw": [
                None if fault.reason == ERASED else _truncated(text)
                for fault, text in zip(ordered, raw, strict=True)
            ],
        }
        if self.plan.dated_by:
            rejects["dated_by"] = block.values[self.plan.dated_by].take(in_block)
        return rejects

    def _shown_cells(self, block: Block, rows: pa.Array) -> list[dict[str, str]]:
        """Return the declared cells of some rows as written, with sensitive numbers hidden."""
        written = {
            name: cells.take(rows).cast(pa.string()) for name, cells in block.written.items()
        }
        shown = {}
        for name, cells in written.items():
            if name in self.secrets:
                shapes = [None if text is None else shape(text) for text in cells.to_pylist()]
                tokens = block.values[name].take(rows)
                shown[name] = pc.coalesce(tokens, pa.array(shapes, pa.string())).to_pylist()
                continue
            for token_column in self.secrets:
                cells = tokenise_mentions(
                    cells, written[token_column], block.values[token_column].take(rows)
                )
            is_masked = bool(self.secrets) or self.plan.is_masked
            shown[name] = [
                masked(text) if text and is_masked else text for text in cells.to_pylist()
            ]
        return [
            {name: cell for name, cell in zip(shown, row, strict=True) if cell is not None}
            for row in zip(*shown.values(), strict=True)
        ]


def _origin_columns(origins: Sequence[Origin]) -> dict[str, pa.Array]:
    files = [pa.repeat(pa.scalar(part.source_file, pa.string()), part.rows) for part in origins]
    numbers = [np.arange(part.first_row, part.first_row + part.rows) for part in origins]
    return {"source_file": pa.concat_arrays(files), "source_row": pa.array(np.concatenate(numbers))}


def _truncated(text: str | None) -> str | None:
    return None if text is None else text[:LONGEST_KEPT_TEXT]
