"""The nodes of an expression. pipelines/task/expressions builds them from SQL."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from ..arrow import pc
from ..errors import ExpressionFault

type Expression = Column | Literal | Call | Case


@dataclass(frozen=True)
class Column:
    name: str
    type: pa.DataType

    @property
    def columns(self) -> set[str]:
        return {self.name}

    def evaluate(self, rows: pa.RecordBatch) -> pa.Array:
        return rows[self.name]


@dataclass(frozen=True)
class Literal:
    value: object
    type: pa.DataType

    @property
    def columns(self) -> set[str]:
        return set()

    def evaluate(self, rows: pa.RecordBatch) -> pa.Array:
        return pa.repeat(pa.scalar(self.value, self.type), len(rows))


@dataclass(frozen=True)
class Call:
    """A function of arrays.

    `continues` takes one argument's values, and tells the rows that need the next argument.
    In SQL, `false AND 1 / 0 > 1` is no error.
    """

    function: Callable[..., pa.Array]
    arguments: tuple[Expression, ...]
    type: pa.DataType
    continues: Callable[[pa.Array], pa.Array] | None = None

    @cached_property
    def columns(self) -> set[str]:
        return set().union(*(argument.columns for argument in self.arguments))

    def evaluate(self, rows: pa.RecordBatch) -> pa.Array:
        values, is_needed = [], np.ones(len(rows), bool)
        for argument in self.arguments:
            if values and self.continues:
                is_needed = is_needed & _is_true(self.continues(values[-1]))
            values.append(_where_needed(argument, rows, is_needed))
        return self.function(*values)


@dataclass(frozen=True)
class Case:
    """The value of the first branch whose condition is true."""

    conditions: tuple[Expression, ...]
    values: tuple[Expression, ...]
    otherwise: Expression

    @property
    def type(self) -> pa.DataType:
        return self.otherwise.type

    @cached_property
    def columns(self) -> set[str]:
        parts = (*self.conditions, *self.values, self.otherwise)
        return set().union(*(part.columns for part in parts))

    def evaluate(self, rows: pa.RecordBatch) -> pa.Array:
        is_undecided, masks = np.ones(len(rows), bool), []
        for condition in self.conditions:
            masks.append(is_undecided & _is_true(_where_needed(condition, rows, is_undecided)))
            is_undecided = is_undecided & ~masks[-1]
        branches = zip((*self.values, self.otherwise), (*masks, is_undecided), strict=True)
        values = [
            pa.scalar(value.value, value.type)
            if isinstance(value, Literal)
            else _where_needed(value, rows, mask)
            for value, mask in branches
        ]
        return pc.case_when(pc.make_struct(*masks), *values)


def _where_needed(expression: Expression, rows: pa.RecordBatch, is_needed: np.ndarray) -> pa.Array:
    """Evaluate an expression so that it fails only if it does on a row that needs it."""
    if not is_needed.any():
        return pa.nulls(len(rows), expression.type)
    try:
        return expression.evaluate(rows)
    except ExpressionFault:
        if is_needed.all():
            raise
    values = expression.evaluate(rows.filter(pa.array(is_needed)))
    return values.take(pa.array(np.cumsum(is_needed) - 1, mask=~is_needed))


def _is_true(condition: pa.Array) -> np.ndarray:
    return condition.fill_null(False).to_numpy(zero_copy_only=False)
