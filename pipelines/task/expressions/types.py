"""Spark's rules for the types of literals, operands and results, in ANSI mode."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial

import pyarrow as pa

from ....udfs.arrow import TIMESTAMP
from ....udfs.expressions import casts
from ....udfs.expressions.tree import Call, Expression, Literal

INT, BIGINT, DOUBLE = pa.int32(), pa.int64(), pa.float64()
BOOLEAN, STRING, DATE = pa.bool_(), pa.string(), pa.date32()
NULL = Literal(None, pa.null())
MOST_DIGITS = 38  # beyond which Spark rounds a decimal
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?", re.ASCII)


class Unsupported(Exception):
    """The expression lies outside the subset, so only Spark can evaluate it."""


def number_literal(text: str) -> Literal:
    """`1` is an int or a bigint, `0.1` a decimal, and `1e3` a double."""
    if "e" in text.lower() and abs(float(text)) < float("inf"):
        return Literal(float(text), DOUBLE)
    if "." not in text:
        for type in INT, BIGINT:
            if -(2 ** (type.bit_width - 1)) <= int(text) < 2 ** (type.bit_width - 1):
                return Literal(int(text), type)
    digits, scale = len(Decimal(text).as_tuple().digits), len(text.partition(".")[2])
    return Literal(Decimal(text), decimal_type(max(digits, scale), scale))


def decimal_type(precision: int, scale: int) -> pa.DataType:
    if precision > MOST_DIGITS:
        raise Unsupported
    return pa.decimal256(precision, scale)


def as_decimal(operand: Expression, is_tight: bool = False) -> Expression:
    """Widen a whole number. Beside an operator, a literal takes only the digits that it needs."""
    if pa.types.is_decimal(operand.type):
        return operand
    if is_tight and isinstance(operand, Literal) and isinstance(operand.value, int):
        return cast_to(operand, decimal_type(len(str(abs(operand.value))), 0))
    return cast_to(operand, decimal_type(10 if operand.type == INT else 20, 0))


def is_number(type: pa.DataType) -> bool:
    return type in (INT, BIGINT, DOUBLE) or pa.types.is_decimal(type)


def cast_to(value: Expression, type: pa.DataType, is_try: bool = False) -> Expression:
    if value.type == type:
        return value
    if isinstance(value, Literal):
        if value.value is None:
            return Literal(None, type)
        if value.type == STRING and type in (DATE, TIMESTAMP):
            return _time_literal(str(value.value), type)
        if is_number(value.type) and type == DOUBLE:
            return Literal(float(str(value.value)), type)
        if is_number(value.type) and pa.types.is_decimal(type):
            return Literal(Decimal(str(value.value)), type)
        if (value.type, type) == (INT, BIGINT):
            return Literal(value.value, type)
    if not (casts.can_cast(value.type, type) or pa.types.is_decimal(type)):
        raise Unsupported
    return Call(partial(casts.try_cast if is_try else casts.cast, type), (value,), type)


def of_one_type(values: Sequence[Expression]) -> tuple[Expression, ...]:
    """Cast values to the narrowest type that holds them all."""
    types = {value.type for value in values} - {NULL.type}
    are_texts_literal = all(isinstance(v, Literal) for v in values if v.type == STRING)
    if len(types) == 1:
        (common,) = types
    elif types and are_texts_literal and types <= {DATE, TIMESTAMP, STRING}:
        common = TIMESTAMP if TIMESTAMP in types else DATE
    elif not (types and all(map(is_number, types))):
        raise Unsupported
    elif DOUBLE in types or types == {INT, BIGINT}:
        common = DOUBLE if DOUBLE in types else BIGINT
    else:
        decimals = [as_decimal(value).type for value in values if value.type in types]
        scale = max(type.scale for type in decimals)
        common = decimal_type(max(type.precision - type.scale for type in decimals) + scale, scale)
    return tuple(cast_to(value, common) for value in values)


def require(value: Expression, *types: pa.DataType) -> Expression:
    """Cast a value to the first of some types, provided that it has one of them."""
    if value.type not in (*types, NULL.type):
        raise Unsupported
    return cast_to(value, types[0])


def _time_literal(text: str, type: pa.DataType) -> Literal:
    if _ISO_TIME.fullmatch(text):
        with suppress(ValueError):
            time = datetime.fromisoformat(text).replace(tzinfo=UTC)
            return Literal(time.date() if type == DATE else time, type)
    raise Unsupported
