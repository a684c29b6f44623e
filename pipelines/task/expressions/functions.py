"""The operators and functions of the subset, by the names that SQLGlot gives them."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import pyarrow as pa

from ....udfs.arrow import TIMESTAMP, pc
from ....udfs.errors import ExpressionFault
from ....udfs.expressions import casts, hashing, operators, times
from ....udfs.expressions.tree import Call, Case, Expression, Literal
from .types import (
    BIGINT,
    BOOLEAN,
    DATE,
    DOUBLE,
    INT,
    NULL,
    STRING,
    Unsupported,
    as_decimal,
    cast_to,
    decimal_type,
    is_number,
    of_one_type,
    require,
)


def strict(function: Callable, type: pa.DataType, *arguments: Expression) -> Expression:
    """Call a function that gives null as soon as an argument is null."""
    if any(map(_is_always_null, arguments)):  # Spark then evaluates none of the others
        return Literal(None, type)
    return Call(function, arguments, type, continues=pc.is_valid)


def _is_always_null(value: Expression) -> bool:
    with suppress(ExpressionFault):
        return not value.columns and value.evaluate(pa.record_batch({"row": [0]})).null_count == 1
    return False


def negation(condition: Expression) -> Expression:
    return strict(pc.invert, BOOLEAN, require(condition, BOOLEAN))


def comparison(compare: Callable, left: Expression, right: Expression) -> Expression:
    return strict(compare, BOOLEAN, *of_one_type([left, right]))


def null_safe_equal(left: Expression, right: Expression) -> Expression:
    return Call(operators.null_safe_equal, of_one_type([left, right]), BOOLEAN)


def conjunction(left: Expression, right: Expression) -> Expression:
    conditions = require(left, BOOLEAN), require(right, BOOLEAN)
    return Call(pc.and_kleene, conditions, BOOLEAN, continues=operators.is_not_false)


def case(conditions: list[Expression], values: list[Expression]) -> Expression:
    """`values` end with the one for when no condition holds."""
    *branches, otherwise = of_one_type(values)
    return Case(tuple(require(c, BOOLEAN) for c in conditions), tuple(branches), otherwise)


def is_in(*operands: Expression) -> Expression:
    value, *choices = of_one_type(operands)
    listed = [choice.value for choice in choices if isinstance(choice, Literal)]
    if len(listed) == len(choices) and None not in listed and value.type != DOUBLE:
        return strict(partial(operators.is_in_set, pa.array(listed, value.type)), BOOLEAN, value)
    if not choices:
        raise Unsupported
    return Call(operators.is_in, (value, *choices), BOOLEAN)


def coalesce(*operands: Expression) -> Expression:
    values = of_one_type(operands)
    return Call(pc.coalesce, values, values[0].type, continues=pc.is_null)


def _disjunction(left: Expression, right: Expression) -> Expression:
    conditions = require(left, BOOLEAN), require(right, BOOLEAN)
    return Call(pc.or_kleene, conditions, BOOLEAN, continues=operators.is_not_true)


def _numbers(*operands: Expression) -> tuple[Expression, ...]:
    """Give operands one type or, where they are decimals, each its own."""
    types = [operand.type for operand in operands]
    if not all(map(is_number, types)):
        raise Unsupported
    if DOUBLE not in types and any(map(pa.types.is_decimal, types)):
        return tuple(as_decimal(operand, is_tight=True) for operand in operands)
    return of_one_type(operands)


def _arithmetic(operation: str, *operands: Expression) -> Expression:
    operands = _numbers(*operands)
    first, last = operands[0].type, operands[-1].type
    if not pa.types.is_decimal(first) or len(operands) == 1:
        return strict(partial(operators.checked, operation), first, *operands)
    if operation == "multiply":
        type = decimal_type(first.precision + last.precision + 1, first.scale + last.scale)
    else:
        whole = max(first.precision - first.scale, last.precision - last.scale)
        scale = max(first.scale, last.scale)
        type = decimal_type(whole + scale + 1, scale)
    return strict(partial(operators.exactly, operation, type), type, *operands)


def _division(divide: Callable, dividend: Expression, divisor: Expression) -> Expression:
    dividend, divisor = _numbers(dividend, divisor)
    if pa.types.is_decimal(divisor.type):
        scale = max(6, dividend.type.scale + divisor.type.precision + 1)
        whole = dividend.type.precision - dividend.type.scale + divisor.type.scale
        type = decimal_type(whole + scale, scale)
    else:
        type, dividend, divisor = DOUBLE, cast_to(dividend, DOUBLE), cast_to(divisor, DOUBLE)
    continues = operators.is_nonzero if divide is operators.try_divide else pc.is_valid
    return Call(partial(divide, type), (divisor, dividend), type, continues)


def _whole_division(dividend: Expression, divisor: Expression) -> Expression:
    operands = (require(operand, BIGINT, INT) for operand in (divisor, dividend))
    return strict(partial(operators.divide, BIGINT), BIGINT, *operands)


def _remainder(dividend: Expression, divisor: Expression) -> Expression:
    divisor, dividend = _numbers(divisor, dividend)
    if pa.types.is_decimal(divisor.type):
        raise Unsupported
    return strict(operators.remainder, divisor.type, divisor, dividend)


def _to_whole(rounding: str, number: Expression) -> Expression:
    type = number.type
    if pa.types.is_decimal(type):
        whole = decimal_type(type.precision - type.scale + (type.scale > 0), 0)
        return strict(partial(operators.to_whole, rounding, whole), whole, number)
    if type == DOUBLE:
        return strict(partial(operators.to_whole, rounding, BIGINT), BIGINT, number)
    return require(number, BIGINT, INT)


def _round(number: Expression, digits: Expression | None = None) -> Expression:
    digits = digits or Literal(0, INT)
    if not (isinstance(digits, Literal) and digits.type == INT and digits.value in range(16)):
        raise Unsupported
    if number.type in (INT, BIGINT):
        return number
    return strict(partial(casts.rounded, int(str(digits.value))), DOUBLE, require(number, DOUBLE))


def _extreme(function: Callable, first: Expression, second: Expression, *more: Expression) -> Call:
    values = of_one_type([first, second, *more])
    return Call(function, values, values[0].type)


def _null_if(value: Expression, other: Expression) -> Expression:
    return case([comparison(operators.equal, value, other)], [NULL, value])


def _concat(first: Expression, *more: Expression) -> Expression:
    return strict(operators.concat, STRING, *(cast_to(text, STRING) for text in (first, *more)))


def _concat_ws(separator: Expression, first: Expression, *more: Expression) -> Expression:
    texts = (cast_to(text, STRING) for text in (first, *more))
    return Call(operators.concat_ws, (require(separator, STRING), *texts), STRING)


def _date(time: Expression) -> Expression:
    return cast_to(time, DATE) if isinstance(time, Literal) else require(time, DATE, TIMESTAMP)


def _time_part(name: str, time: Expression) -> Expression:
    return strict(partial(times.part, name), INT, require(time, TIMESTAMP, DATE))


def _months_between(later: Expression, earlier: Expression) -> Expression:
    moments = (require(time, TIMESTAMP, DATE) for time in (later, earlier))
    return strict(times.months_between, DOUBLE, *moments)


def _xxhash64(first: Expression, *more: Expression) -> Expression:
    if any(pa.types.is_decimal(value.type) for value in (first, *more)):
        raise Unsupported
    return Call(hashing.xxhash64, (first, *more), BIGINT)


# Functions such as `ln` and `lower` are left out: Java's answers are not always the C library's.
FUNCTIONS: dict[str, Callable[..., Expression]] = {
    "paren": lambda value: value,
    "not": negation,
    "and": conjunction,
    "or": _disjunction,
    "eq": partial(comparison, operators.equal),
    "neq": lambda left, right: negation(comparison(operators.equal, left, right)),
    "lt": partial(comparison, operators.less),
    "gt": partial(comparison, operators.greater),
    "lte": lambda left, right: negation(comparison(operators.greater, left, right)),
    "gte": lambda left, right: negation(comparison(operators.less, left, right)),
    "between": lambda value, low, high: conjunction(
        FUNCTIONS["gte"](value, low), FUNCTIONS["lte"](value, high)
    ),
    "nullsafeeq": null_safe_equal,
    "nullsafeneq": lambda left, right: negation(null_safe_equal(left, right)),
    "in": is_in,
    "if": lambda condition, value, otherwise: case([condition], [value, otherwise]),
    "coalesce": coalesce,
    "nullif": _null_if,
    "greatest": partial(_extreme, operators.greatest),
    "least": partial(_extreme, operators.least),
    # Numbers.
    "add": partial(_arithmetic, "add"),
    "sub": partial(_arithmetic, "subtract"),
    "mul": partial(_arithmetic, "multiply"),
    "neg": partial(_arithmetic, "negate"),
    "abs": partial(_arithmetic, "abs"),
    "div": partial(_division, operators.divide),
    "safedivide": partial(_division, operators.try_divide),
    "intdiv": _whole_division,
    "mod": _remainder,
    "floor": partial(_to_whole, "floor"),
    "ceil": partial(_to_whole, "ceil"),
    "round": _round,
    "sqrt": lambda number: strict(pc.sqrt, DOUBLE, require(number, DOUBLE, INT, BIGINT)),
    # Text.
    "dpipe": _concat,
    "concat": _concat,
    "concatws": _concat_ws,
    # Dates and times.
    "tsordstodate": _date,
    **{name: partial(_time_part, name) for name in ("year", "month", "day", "hour", "minute")},
    "dayofmonth": partial(_time_part, "day"),
    "dayofweek": lambda time: strict(times.day_of_week, INT, _date(time)),
    "datediff": lambda later, earlier: strict(
        times.days_between, INT, _date(later), _date(earlier)
    ),
    "monthsbetween": _months_between,
    # Random draws.
    "xxhash64": _xxhash64,
    "shiftrightunsigned": lambda number, bits: strict(
        hashing.shift_right_unsigned, BIGINT, require(number, BIGINT), require(bits, INT)
    ),
}
