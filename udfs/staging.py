"""Cleans one piece of a file into Parquet, where it waits until the whole batch is accepted."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from .cleaning.cells import clean
from .cleaning.rule import ARROW_TYPES, Rule, Spelling
from .reading.readers import read_rows
from .reading.source import Layout, Location, Piece, Rows, UnreadableFile

LONGEST_KEPT_TEXT = 10_000
ORIGIN = [("file_number", pa.int32()), ("source_row", pa.int64())]
REJECT_TEXTS = ("reason", "column_name", "value", "raw")


@dataclass(frozen=True)
class Recipe:
    """How one file's rows become records."""

    layout: Layout
    spelling: Spelling
    # Each rule reads a position in the header, or one text for every row, or nothing.
    inputs: tuple[tuple[Rule, int | str | None], ...]
    file_number: int = 0
    dated_by: str | None = None  # the column that tells a reject's batch


@dataclass
class Tally:
    rows: int = 0
    rejects: Counter[tuple[str | None, str]] = field(default_factory=Counter)  # column, reason
    examples: dict[tuple[str | None, str], tuple[int, str | None]] = field(default_factory=dict)
    changes: Counter[tuple[str, str]] = field(default_factory=Counter)  # column, change


def attempt(call: tuple) -> Any:
    """Call `call[0]` with the rest. A bad file is an answer, which Spark must not retry."""
    try:
        return call[0](*call[1:])
    except UnreadableFile as problem:
        return problem


def stage(piece: Piece, recipe: Recipe, records: Location, rejects: Location) -> Tally:
    """Write a piece's records and rejects. Running it again overwrites both."""
    tally = Tally()
    wanted = [source for _, source in recipe.inputs if isinstance(source, int)]
    types = {rule.name: ARROW_TYPES[rule.type] for rule, _ in recipe.inputs}
    dating = [("dated_by", types[recipe.dated_by])] if recipe.dated_by else []
    texts = [(name, pa.string()) for name in REJECT_TEXTS]
    with (
        _writer(records, [*ORIGIN, *types.items()]) as good,
        _writer(rejects, [*ORIGIN, *texts, *dating]) as bad,
    ):
        for rows in read_rows(piece, recipe.layout, wanted):
            kept, refused = _sort_out(rows, piece.first_row + tally.rows, recipe, tally)
            for writer, columns in (good, kept), (bad, refused):
                if len(columns["source_row"]):
                    files = np.full(len(columns["source_row"]), recipe.file_number, np.int32)
                    writer.write_table(pa.table({"file_number": files, **columns}, writer.schema))
            tally.rows += rows.count
    return tally


def _writer(location: Location, fields: Iterable[tuple[str, pa.DataType]]) -> parquet.ParquetWriter:
    # The file is read once and deleted, so nothing is spent on making it small.
    return parquet.ParquetWriter(
        location.path,
        pa.schema(fields),
        location.filesystem,
        compression="none",
        use_dictionary=False,
        write_statistics=False,
    )


def _sort_out(rows: Rows, first_row: int, recipe: Recipe, tally: Tally) -> tuple[dict, dict]:
    """The columns of a block's records, and of its rejects. A row's first fault is its reason."""
    positions = np.delete(np.arange(rows.count), list(rows.broken))
    faults = {position: (reason, None, None) for position, reason in rows.broken.items()}
    is_good = np.ones(len(positions), bool)
    columns = {}
    for rule, source in recipe.inputs:
        if isinstance(source, int):
            cells = rows.cells[source]
        else:
            cells = pa.repeat(pa.scalar(source, pa.string()), len(positions))
        cleaned = clean(cells, rule, recipe.spelling)
        columns[rule.name] = cleaned.values
        tally.changes.update({(rule.name, change): n for change, n in cleaned.changes.items()})
        if cleaned.faults is not None:
            at_fault = is_good & cleaned.faults.is_valid().to_numpy(zero_copy_only=False)
            reasons = cleaned.faults.filter(at_fault).to_pylist()
            values = cells.filter(at_fault).cast(pa.string()).to_pylist()
            found = zip(positions[at_fault].tolist(), reasons, values, strict=True)
            faults.update({at: (reason, rule.name, _cut(value)) for at, reason, value in found})
            is_good &= ~at_fault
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
