"""Walks SQLGlot's syntax tree. Whatever it does not know is `Unsupported`, never guessed at."""

import inspect
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

import pyarrow as pa
import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from ....udfs.arrow import TIMESTAMP, pc
from ....udfs.expressions import operators
from ....udfs.expressions.tree import Call, Column, Expression, Literal
from .functions import FUNCTIONS, case, comparison, null_safe_equal
from .types import (
    BIGINT,
    BOOLEAN,
    DATE,
    DOUBLE,
    INT,
    NULL,
    STRING,
    Unsupported,
    cast_to,
    number_literal,
    require,
)

CAST_TYPES = {
    "INT": INT,
    "BIGINT": BIGINT,
    "DOUBLE": DOUBLE,
    "BOOLEAN": BOOLEAN,
    "TEXT": STRING,
    "DATE": DATE,
    "TIMESTAMPTZ": TIMESTAMP,
}
# What SQLGlot notes on a node about Spark's dialect. Any other option changes the meaning.
DIALECT_NOTES = {"safe", "coalesce", "flatten", "ignore_nulls", "is_nvl", "big_int"}
# Escapes in a text, and variables, which SQLGlot and Spark read differently.
_ESCAPES = re.compile(r"""\\|\$\{|[^\s,(=<>|](''|"")""")


class UnknownColumn(Exception):
    """Its argument is the name."""


def compile_sql(sql: str, columns: Mapping[str, pa.DataType]) -> Expression:
    """Compile one scalar expression over some columns."""
    if _ESCAPES.search(sql):
        raise Unsupported
    try:
        return _compile(_parse(sql), columns)
    except SqlglotError, RecursionError:
        raise Unsupported from None


@lru_cache(1024)
def _parse(sql: str) -> exp.Expr:
    return sqlglot.parse_one(sql, read="spark")


def _compile(node: exp.Expr, columns: Mapping[str, pa.DataType]) -> Expression:
    match node:
        case exp.Null():
            return NULL
        case exp.Boolean():
            return Literal(node.this, BOOLEAN)
        case exp.Literal():
            return Literal(node.this, STRING) if node.is_string else number_literal(node.this)
        case exp.Neg() if isinstance(node.this, exp.Literal) and not node.this.is_string:
            return number_literal(f"-{node.this.this}")
        case exp.Column() if isinstance(node.this, exp.Identifier) and not node.table:
            if (name := node.name.lower()) not in columns:
                raise UnknownColumn(node.name)
            return Column(name, columns[name])
        case exp.Cast():
            return _cast(node, columns)
        case exp.Case():
            return _case(node, columns)
        case exp.Is():
            return _is(node, columns)
    return _call(node, columns)


def _call(node: exp.Expr, columns: Mapping[str, pa.DataType]) -> Expression:
    is_anonymous = isinstance(node, exp.Anonymous)
    if not (function := FUNCTIONS.get(node.name.lower() if is_anonymous else node.key)):
        raise Unsupported
    operands = list(node.expressions if is_anonymous else _operands(node))
    try:
        inspect.signature(function).bind(*operands)
    except TypeError:
        raise Unsupported from None
    return function(*(_compile(operand, columns) for operand in operands))


def _operands(node: exp.Expr) -> Iterator[exp.Expr]:
    for name in node.arg_types:
        value = node.args.get(name)
        if isinstance(value, list):
            yield from value
        elif isinstance(value, exp.Expr) and name != "field":  # `a IN b` has no list
            yield value
        elif value and name not in DIALECT_NOTES:
            raise Unsupported


def _cast(node: exp.Cast, columns: Mapping[str, pa.DataType]) -> Expression:
    type = CAST_TYPES.get(node.to.this.name)
    if not type or node.to.expressions or node.args.get("format") or node.args.get("default"):
        raise Unsupported
    if type == DOUBLE and isinstance(node.this, exp.Literal) and not node.this.is_string:
        return Literal(float(node.this.this), DOUBLE)  # as `0.1D` is parsed
    return cast_to(_compile(node.this, columns), type, is_try=bool(node.args.get("safe")))


def _case(node: exp.Case, columns: Mapping[str, pa.DataType]) -> Expression:
    conditions = [_compile(branch.this, columns) for branch in node.args["ifs"]]
    if node.this:
        subject = _compile(node.this, columns)
        conditions = [comparison(operators.equal, subject, value) for value in conditions]
    results = [branch.args["true"] for branch in node.args["ifs"]]
    results.append(node.args.get("default") or exp.Null())
    return case(conditions, [_compile(result, columns) for result in results])


def _is(node: exp.Is, columns: Mapping[str, pa.DataType]) -> Expression:
    if node.args.get("negate") or not isinstance(node.expression, exp.Null | exp.Boolean):
        raise Unsupported
    value = _compile(node.this, columns)
    if isinstance(node.expression, exp.Null):
        return Call(pc.is_null, (value,), BOOLEAN)
    return null_safe_equal(require(value, BOOLEAN), _compile(node.expression, columns))
