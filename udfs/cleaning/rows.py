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

    @property
    def positions(self) -> dict[str, int]:
        """Map the name of each column that the file has to its position in the header."""
        return {rule.name: source for rule, source in self.inputs if isinstance(source, int)}


@dataclass
class Tally:
    """Counts of the rows read, the rejects and the changed cells, with an example of each fault."""

    rows: int = 0
    rejects: Counter[tuple[str | None, str]] = field(default_factory=Counter)  # column, reason
    # By column and reason: the row number and value of the first reject.
    examples: dict[tuple[str | None, str], tuple[int, str | None]] = field(default_factory=dict)
    changes: Counter[tuple[str, str]] = field(default_factory=Counter)  # column, change


class Block(NamedTuple):
    """The rows of a block that could be split into cells."""

    positions: np.ndarray  # among all of the block's rows
    written: dict[str, pa.Array]  # the cells before cleaning
    values: dict[str, pa.Array]


class RowFault(NamedTuple):
    reason: str
    column: str | None = None


class RowSorter:
    """Cleans the blocks of one file split. They must be given in order."""

    def __init__(self, plan: CleaningPlan, first_row: int) -> None:
        self.plan, self.first_row, self.tally = plan, first_row, Tally()
        self.secrets = {rule.name: rule.secret for rule, _ in plan.inputs if rule.secret}
        first = next((name for name, at in plan.positions.items() if at == 0), None)
        self.totals = TotalsFinder(plan.key, first)

    def sort_out(self, rows: Rows) -> tuple[dict, dict]:
        """Return the columns of a block's records, and of its rejects with their first faults."""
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
        row_numbers = self.first_row + self.tally.rows + block.positions[is_good]
        self.tally.rows += rows.count
        return {"source_row": row_numbers, **records}, rejects

    def _clean(self, rows: Rows, block: Block, faults: dict[int, RowFault]) -> None:
        """Fill `block` with every column's cells and values, and add their faults to `faults`."""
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

    def _rejects(self, rows: Rows, block: Block, faults: dict[int, RowFault]) -> dict:
        """Return the columns of the block's rejects, and count them in the tally."""
        positions = np.array(sorted(faults), np.int64)
        is_split = np.isin(positions, block.positions)
        in_block = pa.array(np.searchsorted(block.positions, positions), mask=~is_split)
        ordered = [faults[position] for position in positions.tolist()]
        row_numbers = self.first_row + self.tally.rows + positions
        cells = self._shown_cells(block, in_block) if faults else []
        values = [
            _truncated(row.get(fault.column or ""))
            for fault, row in zip(ordered, cells, strict=True)
        ]
        for row_number, fault, value in zip(row_numbers.tolist(), ordered, values, strict=True):
            self.tally.rejects[fault.column, fault.reason] += 1
            self.tally.examples.setdefault((fault.column, fault.reason), (row_number, value))
        raw = rows.raw(positions)
        is_all_declared = {*self.plan.positions.values()} >= {*range(len(self.plan.layout.names))}
        if self.secrets or self.plan.is_masked or not is_all_declared:
            raw = [
                json.dumps(row, ensure_ascii=False) if has_cells else shape(text)
                for text, row, has_cells in zip(raw, cells, is_split, strict=True)
            ]
        rejects = {
            "source_row": row_numbers,
            "reason": [fault.reason for fault in ordered],
            "column_name": [fault.column for fault in ordered],
            "value": values,
            "raw": [_truncated(text) for text in raw],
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


def _truncated(text: str | None) -> str | None:
    return None if text is None else text[:LONGEST_KEPT_TEXT]
