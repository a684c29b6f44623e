"""Sorts a block of rows into records and rejects."""

import json
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
import pyarrow as pa

from ..arrow import pc
from ..reading.source import Layout, Rows
from .cells import clean
from .rule import Rule, Spelling
from .tokens import masked, shape, without_own_number

LONGEST_KEPT_TEXT = 10_000
TOTALS = [
    f"{w}{end}" for w in ("total", "subtotal", "grand total", "sum") for end in ("", "s", ":")
]
SUM = r"^\s*\d+([.,]\d+)?([eE]\+?\d+)?\s*$"
REJECT_TEXTS = ("reason", "column_name", "value", "raw")


@dataclass(frozen=True)
class Recipe:
    """How one file's rows become records."""

    layout: Layout
    spelling: Spelling
    # Each rule reads a position in the header, or one text for every row, or nothing.
    inputs: tuple[tuple[Rule, int | str | None], ...]
    source_file: str
    key: tuple[str, ...] = ()
    is_masked: bool = False  # whether rejects must hide long numbers
    dated_by: str | None = None  # the column that tells a reject's batch


@dataclass
class Tally:
    rows: int = 0
    rejects: Counter[tuple[str | None, str]] = field(default_factory=Counter)  # column, reason
    examples: dict[tuple[str | None, str], tuple[int, str | None]] = field(default_factory=dict)
    changes: Counter[tuple[str, str]] = field(default_factory=Counter)  # column, change


def sort_out(rows: Rows, first_row: int, recipe: Recipe, tally: Tally) -> tuple[dict, dict]:
    """The columns of a block's records, and of its rejects. A row's first fault is its reason."""
    positions = np.delete(np.arange(rows.count), list(rows.broken))
    faults = {position: (reason, None, None) for position, reason in rows.broken.items()}
    is_good = np.ones(len(positions), bool)
    columns, written = {}, {}
    for rule, source in recipe.inputs:
        if isinstance(source, int):
            cells = rows.cells[source]
        else:
            cells = pa.repeat(pa.scalar(source, pa.string()), len(positions))
        cleaned = clean(cells, rule, recipe.spelling)
        columns[rule.name], written[rule.name] = cleaned.values, cells
        tally.changes.update({(rule.name, change): n for change, n in cleaned.changes.items()})
        if cleaned.faults is not None:
            at_fault = is_good & cleaned.faults.is_valid().to_numpy(zero_copy_only=False)
            reasons = cleaned.faults.filter(at_fault).to_pylist()
            values = cells.filter(at_fault).cast(pa.string()).to_pylist()
            found = zip(positions[at_fault].tolist(), reasons, values, strict=True)
            faults.update({at: (reason, rule.name, _cut(value)) for at, reason, value in found})
            is_good &= ~at_fault
    if (is_total := _totals(rows, written, columns)) is not None:
        faults |= dict.fromkeys(positions[is_total].tolist(), ("a row of totals", None, None))
        is_good &= ~is_total
    if (hidden := [rule.name for rule, _ in recipe.inputs if rule.secret]) or recipe.is_masked:
        rows, faults = _without_numbers(rows, positions, written, columns, hidden, faults)
    refused = _rejects(rows, first_row, faults, tally)
    if recipe.dated_by:
        rejected = sorted(faults)
        parsed_at = pa.array(
            np.searchsorted(positions, rejected), mask=~np.isin(rejected, positions)
        )
        refused["dated_by"] = columns[recipe.dated_by].take(parsed_at)
    if not is_good.all():
        columns = {name: values.filter(is_good) for name, values in columns.items()}
    return {"source_row": first_row + positions[is_good], **columns}, refused


def _totals(
    rows: Rows, written: dict[str, pa.Array], columns: dict[str, pa.Array]
) -> np.ndarray | None:
    """The rows that start with a word such as Total, and hold nothing else but sums.

    A spreadsheet sums identifiers and labels too, but then leaves a date or a name empty, as the
    record of a merchant called Total does not.
    """
    if 0 not in rows.cells or rows.cells[0].type != pa.string():
        return None
    is_total = _is_total(rows.cells[0])
    if not is_total.any():
        return None
    has_gap, has_odd_sum = np.zeros((2, len(is_total)), bool)
    for name, values in columns.items():
        if values.type not in (pa.float64(), pa.int64()):
            cells = written[name].cast(pa.string()).fill_null("")
            is_empty = values.is_null().to_numpy(zero_copy_only=False)
            is_sum = np.asarray(pc.match_substring_regex(cells, SUM)) & ~is_empty
            is_total &= is_empty | is_sum | _is_total(cells)
            has_gap |= is_empty & (name != "label")
            has_odd_sum |= is_sum
    return is_total & (has_gap | ~has_odd_sum)


def _is_total(cells: pa.Array) -> np.ndarray:
    return np.array(pc.is_in(pc.ascii_lower(cells), pa.array(TOTALS)))


def _without_numbers(
    rows: Rows,
    positions: np.ndarray,
    written: dict[str, pa.Array],
    columns: dict[str, pa.Array],
    hidden: list[str],
    faults: dict[int, tuple],
) -> tuple[Rows, dict[int, tuple]]:
    """Clear the other text columns of each row's own numbers, and mask what rejects will show."""
    for name, own in product(columns.keys() - hidden, hidden):
        if columns[name].type == pa.string():
            columns[name] = without_own_number(columns[name], written[own], columns[own])

    def raw(position: int, text: str) -> str:
        if position in rows.broken:
            return shape(text)
        at = int(np.searchsorted(positions, position))
        cells = {name: cells[at].as_py() for name, cells in written.items()}
        shown = {name: masked(str(cell)) for name, cell in cells.items() if cell is not None}
        return json.dumps(shown | {name: columns[name][at].as_py() for name in hidden})

    safe = {
        at: (reason, name, value and (shape if name in hidden else masked)(value))
        for at, (reason, name, value) in faults.items()
    }
    return replace(
        rows, raw=lambda own: [*map(raw, own.tolist(), rows.raw(own), strict=True)]
    ), safe


def _rejects(rows: Rows, first_row: int, faults: dict[int, tuple], tally: Tally) -> dict:
    positions = np.array(sorted(faults), np.int64)
    ordered = [faults[position] for position in positions.tolist()]
    for position, (reason, column, value) in zip(positions.tolist(), ordered, strict=True):
        tally.rejects[column, reason] += 1
        tally.examples.setdefault((column, reason), (first_row + position, value))
    return {
        "source_row": first_row + positions,
        **{name: [fault[at] for fault in ordered] for at, name in enumerate(REJECT_TEXTS[:3])},
        "raw": [_cut(text) for text in rows.raw(positions)],
    }


def _cut(text: str | None) -> str | None:
    return text and text[:LONGEST_KEPT_TEXT]
