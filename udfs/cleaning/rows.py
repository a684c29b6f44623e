"""Sorts a block of rows into records and rejects."""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..arrow import pc
from ..masking import masked, shape
from ..reading.source import Layout, Rows
from .cells import clean
from .hmda import without_unknown_tracts
from .rule import Rule, Spelling
from .tokens import is_own_number, without_any_card, without_own_number
from .totals import NUMBER_TYPES, TotalsFinder

LONGEST_KEPT_TEXT = 10_000
REJECT_TEXTS = ("reason", "column_name", "value", "raw")


@dataclass(frozen=True)
class CleaningPlan:
    """How one file's rows become records."""

    layout: Layout
    spelling: Spelling
    # Each rule reads a position in the header, or one text for every row, or nothing.
    inputs: tuple[tuple[Rule, int | str | None], ...]
    source_file: str
    key: tuple[str, ...] = ()
    is_masked: bool = False  # whether rejects must hide long numbers
    dated_by: str | None = None  # the column that tells a reject's batch
    is_hmda: bool = False

    @property
    def positions(self) -> dict[str, int]:
        """In the header, of each column that the file has."""
        return {rule.name: source for rule, source in self.inputs if isinstance(source, int)}


@dataclass
class Tally:
    rows: int = 0
    rejects: Counter[tuple[str | None, str]] = field(default_factory=Counter)  # column, reason
    examples: dict[tuple[str | None, str], tuple[int, str | None]] = field(default_factory=dict)
    changes: Counter[tuple[str, str]] = field(default_factory=Counter)  # column, change


class Block(NamedTuple):
    """The rows of a block that could be split into cells."""

    positions: np.ndarray  # among all of the block's rows
    written: dict[str, pa.Array]
    values: dict[str, pa.Array]


class RowFault(NamedTuple):
    reason: str
    column: str | None = None


class RowSorter:
    """Takes the blocks of one split of a file, in order."""

    def __init__(self, plan: CleaningPlan, first_row: int) -> None:
        self.plan, self.first_row, self.tally = plan, first_row, Tally()
        self.hidden = {rule.name: rule.secret for rule, _ in plan.inputs if rule.secret}
        first = next((name for name, at in plan.positions.items() if at == 0), None)
        self.totals = TotalsFinder(plan.key, first)

    def sort_out(self, rows: Rows) -> tuple[dict, dict]:
        """The columns of a block's records, and of its rejects, each with its first fault."""
        block = Block(np.delete(np.arange(rows.count), list(rows.broken)), {}, {})
        faults = {position: RowFault(reason) for position, reason in rows.broken.items()}
        self._clean(rows, block, faults)
        self._hide_numbers(block, faults)
        if self.plan.layout.format == "delimited":
            in_file = {name: block.values[name] for name in self.plan.positions}
            is_total = self.totals.find(rows.cells[0], block.written, in_file)
            faults |= dict.fromkeys(block.positions[is_total].tolist(), RowFault("a row of totals"))
        rejects, records = self._rejects(rows, block, faults), block.values
        is_good = ~np.isin(block.positions, list(faults))
        if not is_good.all():
            records = {name: values.filter(is_good) for name, values in records.items()}
        numbers = self.first_row + self.tally.rows + block.positions[is_good]
        self.tally.rows += rows.count
        return {"source_row": numbers, **records}, rejects

    def _clean(self, rows: Rows, block: Block, faults: dict[int, RowFault]) -> None:
        for rule, source in self.plan.inputs:
            if isinstance(source, int):
                cells, is_typed = rows.cells[source], rows.is_typed.get(source)
            else:
                cells = pa.repeat(pa.scalar(source, pa.string()), len(block.positions))
                is_typed = None
            cleaned = clean(cells, rule, self.plan.spelling, is_typed)
            block.written[rule.name], block.values[rule.name] = cells, cleaned.values
            self.tally.changes.update({(rule.name, how): n for how, n in cleaned.changes.items()})
            if cleaned.faults is not None:
                at_fault = block.positions[np.asarray(cleaned.faults.is_valid())].tolist()
                for at, reason in zip(
                    at_fault, cleaned.faults.drop_null().to_pylist(), strict=True
                ):
                    faults.setdefault(at, RowFault(reason, rule.name))
        if self.plan.is_hmda:
            self.tally.changes.update(without_unknown_tracts(block.values))

    def _hide_numbers(self, block: Block, faults: dict[int, RowFault]) -> None:
        """Keep what is stored as a token out of the row's other columns."""
        for rule, _ in self.plan.inputs:
            if rule.secret:
                continue
            for name, secret in self.hidden.items():
                values, numbers = block.values[rule.name], block.written[name]
                if values.type == pa.string():
                    values = without_own_number(values, numbers, block.values[name])
                    values = without_any_card(values, secret) if rule.is_free_text else values
                    block.values[rule.name] = values
                elif values.type in NUMBER_TYPES:
                    fault = RowFault(f"the number that {name} stores as a token", rule.name)
                    for at in block.positions[np.asarray(is_own_number(values, numbers))].tolist():
                        faults.setdefault(at, fault)

    def _rejects(self, rows: Rows, block: Block, faults: dict[int, RowFault]) -> dict:
        positions = np.array(sorted(faults), np.int64)
        is_split = np.isin(positions, block.positions)
        in_block = pa.array(np.searchsorted(block.positions, positions), mask=~is_split)
        ordered = [faults[position] for position in positions.tolist()]
        numbers = self.first_row + self.tally.rows + positions
        cells = self._shown_cells(block, in_block) if faults else []
        values = [
            _cut(row.get(fault.column or "")) for fault, row in zip(ordered, cells, strict=True)
        ]
        for number, fault, value in zip(numbers.tolist(), ordered, values, strict=True):
            self.tally.rejects[fault.column, fault.reason] += 1
            self.tally.examples.setdefault((fault.column, fault.reason), (number, value))
        raw = rows.raw(positions)
        is_all_declared = {*self.plan.positions.values()} >= {*range(len(self.plan.layout.names))}
        if self.hidden or self.plan.is_masked or not is_all_declared:
            raw = [
                json.dumps(row, ensure_ascii=False) if has_cells else shape(text)
                for text, row, has_cells in zip(raw, cells, is_split, strict=True)
            ]
        rejects = {
            "source_row": numbers,
            "reason": [fault.reason for fault in ordered],
            "column_name": [fault.column for fault in ordered],
            "value": values,
            "raw": [_cut(text) for text in raw],
        }
        if self.plan.dated_by:
            rejects["dated_by"] = block.values[self.plan.dated_by].take(in_block)
        return rejects

    def _shown_cells(self, block: Block, rows: pa.Array) -> list[dict[str, str]]:
        """The task's cells of some rows, as they were written but for what must stay hidden."""
        written = {
            name: cells.take(rows).cast(pa.string()) for name, cells in block.written.items()
        }
        shown = {}
        for name, cells in written.items():
            if name in self.hidden:
                shapes = pa.array([text and shape(text) for text in cells.to_pylist()], pa.string())
                shown[name] = pc.coalesce(block.values[name].take(rows), shapes).to_pylist()
                continue
            for hidden in self.hidden:
                cells = without_own_number(cells, written[hidden], block.values[hidden].take(rows))
            is_masked = self.hidden or self.plan.is_masked
            shown[name] = [
                masked(text) if text and is_masked else text for text in cells.to_pylist()
            ]
        return [
            {name: cell for name, cell in zip(shown, row, strict=True) if cell is not None}
            for row in zip(*shown.values(), strict=True)
        ]


def _cut(text: str | None) -> str | None:
    return text and text[:LONGEST_KEPT_TEXT]
