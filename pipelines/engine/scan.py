"""The rows of a large table as a stage describes them. Tasks read only the columns in use."""

import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import pyarrow as pa

from ...udfs import scans
from ...udfs.aggregation import Aggregate, Aggregation, decoded
from ...udfs.expressions.operators import is_in_set
from ...udfs.expressions.tree import Call, Column, Expression
from ...udfs.scans import Batches, Reader, Step
from ...udfs.shuffle import BatchOfFile
from ...udfs.splits import POSITION, Annotations, Split
from ...udfs.writing import DataFile, Destination, write_batches
from .base import Engine

type Value = Expression | str  # a text is a column, or SQL of the subset that tasks evaluate
type AnnotationFiles = Sequence[Mapping[int, BatchOfFile]]  # each by the index of a split
MOST_PARTS = 256  # of an aggregate, so that the driver's memory does not grow with the splits


@dataclass(frozen=True)
class Scan:
    """Nothing is read until `collect`, `first`, `aggregate`, `map` or `write`."""

    engine: Engine
    splits: tuple[Split, ...]
    stored: Mapping[str, pa.DataType]  # the columns of the splits and of their annotations
    steps: tuple[Step, ...] = ()
    checked: tuple[str, ...] = ()  # always read, to check that paired files hold the same rows

    @classmethod
    def of(cls, engine: Engine, splits: Iterable[Split], schema: pa.Schema) -> Self:
        numbered = tuple(replace(split, index=index) for index, split in enumerate(splits))
        return cls(engine, numbered, {f.name: f.type for f in (*schema, *POSITION)})

    @cached_property
    def types(self) -> dict[str, pa.DataType]:
        computed = {step.column: step.expression.type for step in self.steps if step.column}
        return {**self.stored, **computed}

    @property
    def most_rows(self) -> int:
        """About how many rows its splits have, before any filter."""
        return sum(split.rows for split in self.splits)

    def __getitem__(self, name: str) -> Column:
        return Column(name, self.types[name])

    def expression(self, value: Value) -> Expression:
        if not isinstance(value, str):
            return value
        if value in self.types:
            return self[value]
        from ..task.expressions import compile_sql  # SQLGlot takes a while to load

        return compile_sql(value, self.types)

    def with_columns(self, values: Mapping[str, Value], setting: str = "") -> Self:
        """Add or replace columns, in order, so that one may use an earlier one."""
        scan = self
        for name, value in values.items():
            if (expression := scan.expression(value)) != Column(name, expression.type):
                scan = replace(scan, steps=(*scan.steps, Step(expression, name, setting)))
        return scan

    def where(self, condition: Value, setting: str = "") -> Self:
        return replace(self, steps=(*self.steps, Step(self.expression(condition), None, setting)))

    def is_in(self, value: Value, choices: Iterable[object]) -> Expression:
        """Test a value against Python's values, which so need no quoting as SQL."""
        expression = self.expression(value)
        test = partial(is_in_set, pa.array(list(choices), expression.type))
        return Call(test, (expression,), pa.bool_())

    def where_in(self, value: Value, choices: Iterable[object]) -> Self:
        return self.where(self.is_in(value, choices))

    def in_partitions(self, column: str, values: Iterable[object]) -> Self:
        """Leave out the splits whose partition has another value."""
        chosen = set(values)
        return replace(self, splits=tuple(s for s in self.splits if s.partition[column] in chosen))

    def with_annotations(self, files: AnnotationFiles, types: Mapping[str, pa.DataType]) -> Self:
        """Add new columns that tasks have written for its rows. Other rows have nulls there."""
        assert not types.keys() & self.types.keys()

        def annotated(split: Split) -> Split:
            if not (batches := tuple(file[split.index] for file in files if split.index in file)):
                return split
            added = Annotations(frozenset(types), batches)
            return replace(split, annotations=(*split.annotations, added))

        splits = tuple(map(annotated, self.splits))
        return replace(self, splits=splits, stored={**self.stored, **types})

    def reader(self, columns: Iterable[str], dictionary_columns: Iterable[str] = ()) -> Reader:
        """Plan the least reading and computing that gives some columns."""
        schema = pa.schema({name: self.types[name] for name in columns})
        needed, steps = set(schema.names), []
        plain = needed - set(dictionary_columns)
        for step in reversed(self.steps):
            if step.column is None or step.column in needed:
                needed = (needed - {step.column}) | step.expression.columns
                is_alias = step.column is not None and isinstance(step.expression, Column)
                if step.column in plain or not is_alias:
                    plain = (plain - {step.column}) | step.expression.columns
                steps.append(step)
        needed, plain = needed | set(self.checked), plain | set(self.checked)
        stored = pa.schema({name: type for name, type in self.stored.items() if name in needed})
        coded = tuple(name for name in stored.names if name not in plain)
        return Reader(stored, tuple(reversed(steps)), schema, coded)

    def collect(self, columns: Iterable[str]) -> pa.Table:
        """Bring the rows to the driver, so they must be few."""
        reader = self.reader(columns)
        parts = self.engine.map(Reader.read_table, self.splits, reader, self.most_rows)
        return pa.concat_tables([reader.schema.empty_table(), *parts])

    def first(self, columns: Iterable[str]) -> dict[str, Any] | None:
        rows = self.engine.map(scans.first_row, self.splits, self.reader(columns), self.most_rows)
        return next(filter(None, rows), None)

    def aggregate(self, keys: Sequence[str], **results: Aggregate) -> pa.Table:
        """Group the rows, into few enough groups for the driver to hold."""
        return decoded(self.aggregate_coded(keys, **results))

    def aggregate_coded(self, keys: Sequence[str], **results: Aggregate) -> pa.Table:
        """Do the same, and leave the keys as dictionaries."""
        aggregation, summed = Aggregation(keys, results), [r.column for r in results.values()]
        texts = {key for key in keys if self.types[key] == pa.string()} - set(summed)
        reader = self.reader([*keys, *summed], texts)
        shares = self._shares(MOST_PARTS)
        parts = self.engine.map(
            scans.aggregate_splits, shares, (reader, aggregation), self.most_rows
        )
        return aggregation.merged([aggregation.of_rows(reader.schema.empty_table()), *parts])

    def map[Result](
        self,
        function: Callable[[Any, Batches], Result],
        columns: Iterable[str],
        shared: Any,
        most_tasks: int | None = None,
    ) -> list[Result]:
        """Return `function(shared, batches)` for each split, or for so many shares of them."""
        work, shares = (self.reader(columns), function, shared), self._shares(most_tasks)
        return self.engine.map(scans.over_batches, shares, work, self.most_rows)

    def _shares(self, most: int | None) -> list[Sequence[Split]]:
        count = min(len(self.splits), most or len(self.splits))
        return [self.splits[at::count] for at in range(count)]

    def persisted(self, columns: Iterable[str]) -> Scan:
        """Compute some columns once, into scratch space, for a stage that reads them often."""
        name, schema = uuid.uuid4().hex, self.reader(columns).schema
        files = self.write(Destination(self.engine.scratch / name, schema, name))
        return Scan.of(self.engine, (Split(file.location, file.rows) for file in files), schema)

    def write(self, destination: Destination) -> list[DataFile]:
        written = self.map(write_batches, destination.schema.names, destination)
        return [file for files in written for file in files]
