"""The nodes of an expression. pipelines/task/expressions builds them from SQL."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from ..arrow import pc
from ..errors import ExpressionFault

type Expression = Column | Literal | Call | Case
type Mask = pa.Array | None  # booleans with no null, or None for every row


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
        values, is_needed = [], None
        for argument in self.arguments:
            if values and self.continues:
                is_needed = _both(is_needed, self.continues(values[-1]))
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
        is_undecided, masks = None, []
        for condition in self.conditions:
            masks.append(_both(is_undecided, _where_needed(condition, rows, is_undecided)))
            is_undecided = _both(is_undecided, pc.invert(masks[-1]))
        branches = zip((*self.values, self.otherwise), (*masks, is_undecided), strict=True)
        values = [
            pa.scalar(value.value, value.type)
            if isinstance(value, Literal)
            else _where_needed(value, rows, mask)
            for value, mask in branches
        ]
        return pc.case_when(pc.make_struct(*masks), *values)


def _where_needed(expression: Expression, rows: pa.RecordBatch, is_needed: Mask) -> pa.Array:
    """Evaluate an expression so that it fails only if it does on a row that needs it."""
    if not (len(rows) if is_needed is None else is_needed.true_count):
        return pa.nulls(len(rows), expression.type)
    try:
        return expression.evaluate(rows)
    except ExpressionFault:
        if is_needed is None or not is_needed.false_count:
            raise
    values, mask = expression.evaluate(rows.filter(is_needed)), np.asarray(is_needed)
    return values.take(pa.array(np.cumsum(mask) - 1, mask=~mask))


def _both(mask: Mask, condition: pa.Array) -> pa.Array:
    """Narrow a mask to the rows on which a condition is true."""
    is_true = pc.and_kleene(condition, condition.is_valid()) if condition.null_count else condition
    return is_true if mask is None else pc.and_(mask, is_true)
