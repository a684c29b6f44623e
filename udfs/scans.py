"""The work of a scan in one task: read a split, filter and compute, then collect or aggregate."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import pyarrow as pa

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
            return rows.filter(values)
        if (position := rows.schema.get_field_index(self.column)) < 0:
            return rows.append_column(self.column, values)
        return rows.set_column(position, self.column, values)


@dataclass(frozen=True)
class Reader:
    """Makes the rows of a scan from one of its splits."""

    stored: pa.Schema  # what it reads
    steps: tuple[Step, ...]
    schema: pa.Schema  # what it gives
    dictionary_columns: tuple[str, ...] = ()

    def read_batches(self, split: Split) -> Iterator[pa.RecordBatch]:
        for rows in split.read_batches(self.stored, self.dictionary_columns):
            for step in self.steps:
                rows = step.apply(rows)
            if len(rows):
                yield rows.select(self.schema.names)

    def read_table(self, *splits: Split) -> pa.Table:
        batches = (rows for split in splits for rows in self.read_batches(split))
        return pa.Table.from_batches(batches, self.schema)


class Aggregate(NamedTuple):
    function: Literal["sum", "count", "min", "max"]
    column: str


def over_batches(work: tuple[Reader, Callable[[Any, Batches], Any], Any], split: Split) -> Any:
    """Give a split's batches to a function, after the value that all tasks share."""
    reader, function, shared = work
    return function(shared, reader.read_batches(split))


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


@dataclass(frozen=True)
class Aggregation:
    """A GROUP BY whose partial results add up. Threads would change how sums are rounded."""

    keys: Sequence[str]
    results: dict[str, Aggregate]

    def of_split(self, reader: Reader, split: Split) -> pa.Table:
        parts = [self.of_rows(pa.table(rows)) for rows in reader.read_batches(split)]
        return self.merged([self.of_rows(reader.schema.empty_table()), *parts])

    def of_rows(self, rows: pa.Table) -> pa.Table:
        return self._grouped(rows, list(self.results.values()))

    def merged(self, parts: Sequence[pa.Table]) -> pa.Table:
        again = [
            Aggregate("sum" if result.function == "count" else result.function, name)
            for name, result in self.results.items()
        ]
        return self._grouped(pa.concat_tables(parts), again)

    def _grouped(self, rows: pa.Table, aggregates: list[Aggregate]) -> pa.Table:
        groups = rows.group_by(self.keys, use_threads=False)
        table = groups.aggregate([(column, function) for function, column in aggregates])
        return table.rename_columns([*self.keys, *self.results])


def aggregate_split(work: tuple[Reader, Aggregation], split: Split) -> pa.Table:
    reader, aggregation = work
    return aggregation.of_split(reader, split)
