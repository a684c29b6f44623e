"""Spark's arithmetic and comparisons in ANSI mode, where they differ from pyarrow's."""

from functools import reduce

import numpy as np
import pyarrow as pa

from ..arrow import pc
from ..errors import ExpressionFault
from .casts import cast


def checked(operation: str, *operands: pa.Array) -> pa.Array:
    """Apply one of pyarrow's operations, and fail where whole numbers overflow."""
    try:
        return pc.call_function(f"{operation}_checked", list(operands))
    except pa.ArrowInvalid:
        raise ExpressionFault("The arithmetic overflows.") from None


def exactly(operation: str, type: pa.DataType, *decimals: pa.Array) -> pa.Array:
    """Add, subtract or multiply decimals, into a type that holds every result."""
    return pc.call_function(operation, list(decimals)).cast(type, safe=False)


# A divisor comes first, as Spark evaluates it first.


def divide(type: pa.DataType, divisor: pa.Array, dividend: pa.Array) -> pa.Array:
    _refuse_zero(divisor, dividend)
    return try_divide(type, divisor, dividend)


def try_divide(type: pa.DataType, divisor: pa.Array, dividend: pa.Array) -> pa.Array:
    divisor = pc.if_else(is_nonzero(divisor), divisor, None)
    if not pa.types.is_decimal(type):
        return checked("divide", dividend, divisor)
    # pyarrow cuts a quotient off, so it is given a digit more to round by.
    extra = max(type.scale + 1 - dividend.type.scale, 0)
    finer = pa.decimal256(dividend.type.precision + extra, dividend.type.scale + extra)
    quotient = pc.divide(dividend.cast(finer), divisor)
    return pc.round(quotient, type.scale, "half_towards_infinity").cast(type, safe=False)


def remainder(divisor: pa.Array, dividend: pa.Array) -> pa.Array:
    """The result has the dividend's sign."""
    _refuse_zero(divisor, dividend)
    is_null = pc.or_(divisor.is_null(), dividend.is_null()).to_numpy(zero_copy_only=False)
    with np.errstate(all="ignore"):
        values = np.fmod(dividend.fill_null(0).to_numpy(), divisor.fill_null(1).to_numpy())
    return pa.array(values, mask=is_null)


def is_nonzero(numbers: pa.Array) -> pa.Array:
    return pc.not_equal(numbers, pa.scalar(0).cast(pa.int8()))


def _refuse_zero(divisor: pa.Array, dividend: pa.Array) -> None:
    if pc.any(pc.and_not(dividend.is_valid(), is_nonzero(divisor))).as_py():
        raise ExpressionFault("Division by zero. Use `try_divide` to get NULL for it.")


def to_whole(rounding: str, type: pa.DataType, numbers: pa.Array) -> pa.Array:
    """Apply `floor` or `ceil`."""
    if pa.types.is_decimal(numbers.type):
        roomy = pa.decimal256(numbers.type.precision + 1, numbers.type.scale)
        return pc.call_function(rounding, [numbers.cast(roomy)]).cast(type, safe=False)
    numbers = pc.if_else(pc.is_nan(numbers), 0.0, numbers)  # as in Java
    if pc.any(pc.greater_equal(numbers, 2.0**63)).as_py():  # of which a cast would take the first
        raise ExpressionFault("The arithmetic overflows.")
    return cast(type, pc.call_function(rounding, [numbers]))


# NaN equals itself, and is larger than any other number.


def _is_nan(values: pa.Array) -> pa.Array:
    return pc.not_equal(values, values)  # several times sooner than pyarrow's is_nan


def equal(left: pa.Array, right: pa.Array) -> pa.Array:
    if pa.types.is_floating(left.type):
        return pc.or_(pc.equal(left, right), pc.and_(_is_nan(left), _is_nan(right)))
    return pc.equal(left, right)


def less(left: pa.Array, right: pa.Array) -> pa.Array:
    if pa.types.is_floating(left.type):
        return pc.invert(pc.or_(pc.greater_equal(left, right), _is_nan(left)))
    return pc.less(left, right)


def greater(left: pa.Array, right: pa.Array) -> pa.Array:
    return less(right, left)


def null_safe_equal(left: pa.Array, right: pa.Array) -> pa.Array:
    return pc.coalesce(equal(left, right), pc.and_(left.is_null(), right.is_null()))


def is_in(value: pa.Array, *choices: pa.Array) -> pa.Array:
    return reduce(pc.or_kleene, (equal(value, choice) for choice in choices))


def is_in_set(choices: pa.Array, value: pa.Array) -> pa.Array:
    return pc.if_else(value.is_valid(), pc.is_in(value, choices), None)


def greatest(*columns: pa.Array) -> pa.Array:
    """Nulls are skipped."""
    return reduce(lambda a, b: pc.coalesce(pc.if_else(less(a, b), b, a), a, b), columns)


def least(*columns: pa.Array) -> pa.Array:
    return reduce(lambda a, b: pc.coalesce(pc.if_else(less(b, a), b, a), a, b), columns)


def is_not_false(condition: pa.Array) -> pa.Array:
    return condition.fill_null(True)


def is_not_true(condition: pa.Array) -> pa.Array:
    return pc.invert(condition.fill_null(False))


def concat(*texts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*texts, "")


def concat_ws(separator: pa.Array, *texts: pa.Array) -> pa.Array:
    """Null texts are skipped."""

    def joined(left: pa.Array, right: pa.Array) -> pa.Array:
        return pc.coalesce(pc.binary_join_element_wise(left, right, separator), left, right)

    return pc.if_else(separator.is_valid(), reduce(joined, texts).fill_null(""), None)
