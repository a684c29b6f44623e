"""The work of a scan in one task: read a split, filter and compute, then collect or aggregate."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from .aggregation import Aggregation
from .errors import ExpressionFault
from .expressions.tree import Expression
from .splits import Split

type Batches = Iterable[pa.RecordBatch]


@dataclass(frozen=True)
class Step:
    """Sets a column to an expression or, with no column, keeps the rows for which it is true."""

    expression: Expression
    column: str | None = None
    setting: str = ""  # where a task file gave the expression, to name if it fails

    def apply(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        try:
            values = self.expression.evaluate(rows)
        except ExpressionFault as fault:
            raise ExpressionFault(f"{self.setting} fails on some row: {fault}") from None
        if self.column is None:
            return rows if values.true_count == len(rows) else rows.filter(values)
        if (position := rows.schema.get_field_index(self.column)) < 0:
            return rows.append_column(self.column, values)
        return rows.set_column(position, self.column, values)


def apply_steps(steps: Iterable[Step], rows: pa.RecordBatch) -> pa.RecordBatch:
    for step in steps:
        rows = step.apply(rows)
    return rows


@dataclass(frozen=True)
class Reader:
    """Makes the rows of a scan from one of its splits."""

    stored: pa.Schema  # what it reads
    steps: tuple[Step, ...]
    schema: pa.Schema  # what it gives
    dictionary_columns: tuple[str, ...] = ()

    def read_batches(self, split: Split) -> Iterator[pa.RecordBatch]:
        for stored in split.read_batches(self.stored, self.dictionary_columns):
            rows = apply_steps(self.steps, stored)
            if len(rows):
                yield rows.select(self.schema.names)

    def read_table(self, *splits: Split) -> pa.Table:
        batches = (rows for split in splits for rows in self.read_batches(split))
        return pa.Table.from_batches(batches, self.schema)


def over_batches(
    work: tuple[Reader, Callable[[Any, Batches], Any], Any], splits: Sequence[Split]
) -> Any:
    """Give some splits' batches to a function, after the value that all tasks share."""
    reader, function, shared = work
    return function(shared, (rows for split in splits for rows in reader.read_batches(split)))


def first_row(reader: Reader, split: Split) -> dict[str, Any] | None:
    return next((rows[:1].to_pylist()[0] for rows in reader.read_batches(split)), None)


def distinct_up_to(most: int, batches: Batches) -> set[Any]:
    """Collect the distinct values of one column, and stop reading once there are so many."""
    values = set()
    for rows in batches:
        values.update(rows.column(0).unique()[:most].to_pylist())
        if len(values) >= most:
            break
    return values


def aggregate_splits(work: tuple[Reader, Aggregation], splits: Sequence[Split]) -> pa.Table:
    reader, aggregation = work
    total = aggregation.of_rows(reader.schema.empty_table())
    for split in splits:
        if batches := list(reader.read_batches(split)):
            part = aggregation.of_rows(pa.Table.from_batches(batches))
            total = aggregation.merged([total, part]) if len(total) else part
    return total
