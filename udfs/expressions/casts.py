"""Spark's casts in ANSI mode, in UTC. A `try_cast` gives null where a `cast` fails."""

import math
import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

import pyarrow as pa

from ..arrow import TIMESTAMP, pc
from ..errors import ExpressionFault

# What Java trims from a number, and the numbers that it reads.
_BLANKS = "".join(map(chr, range(33)))
_DOUBLE = re.compile(r"([+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?)[df]?", re.ASCII | re.IGNORECASE)
_HEX = re.compile(r"([+-]?0x([\da-f]+\.?[\da-f]*|\.[\da-f]+)p[+-]?\d+)[df]?", re.ASCII | re.I)
_NOT_FINITE = re.compile(r"(?i:[+-]?inf(inity)?|nan)|[+-]NaN", re.ASCII)
_WHOLE = re.compile(r"([+-]?)0*(\d{1,19})", re.ASCII)


def can_cast(source: pa.DataType, target: pa.DataType) -> bool:
    """Tell whether this module knows Spark's answer. Spark refuses most of the other casts."""
    if source in (target, pa.null()):
        return True
    if target == pa.string():
        return not (pa.types.is_decimal(source) or pa.types.is_nested(source))
    if source in (pa.date32(), TIMESTAMP):
        return target in (pa.date32(), TIMESTAMP) or (source, target) == (TIMESTAMP, pa.float64())
    if target == pa.bool_():
        return pa.types.is_integer(source) or source == pa.float64()
    return target in (pa.int32(), pa.int64(), pa.float64()) and not pa.types.is_nested(source)


def cast(type: pa.DataType, values: pa.Array) -> pa.Array:
    converted = try_cast(type, values)
    if converted.null_count > values.null_count:
        value = values.filter(pc.and_(values.is_valid(), converted.is_null()))[0]
        raise ExpressionFault(
            f"The value '{str(value)[:60]}' cannot be cast to {type}. "
            "Use `try_cast` to get NULL for it."
        )
    return converted


def try_cast(type: pa.DataType, values: pa.Array) -> pa.Array:
    source = values.type
    if source in (type, pa.null()):
        return values.cast(type)
    if type == pa.string():
        return as_text(values)
    if source == TIMESTAMP and type == pa.float64():
        return pc.divide(values.cast(pa.int64()).cast(type, safe=False), 1e6)
    if pa.types.is_decimal(source) and type == pa.float64():
        return values.cast(pa.string()).cast(type)  # pyarrow's own cast may be a bit off
    if source == pa.string() and type == pa.float64():
        return _per_distinct(_parse_double, values, type)
    if pa.types.is_integer(type) and source != pa.bool_():
        return _as_integer(type, values)
    return values.cast(type, safe=False)


def as_text(values: pa.Array) -> pa.Array:
    """Spell values as Spark does, on which stored categories and keys rest."""
    if pa.types.is_floating(values.type):
        return _per_distinct(_spell_double, values, pa.string())
    if pa.types.is_timestamp(values.type):
        in_full = values.cast(pa.timestamp("us")).cast(pa.string())
        return pc.replace_substring_regex(in_full, r"(\.\d*[1-9])0*$|\.0*$", r"\1")
    return values.cast(pa.string())


def rounded(digits: int, doubles: pa.Array) -> pa.Array:
    """Round half up by the digits that a double is printed with, so that 1.005 gives 1.01."""
    unit, context = Decimal(1).scaleb(-digits), Context(400, ROUND_HALF_UP)

    def round_one(value: float) -> float:
        if not math.isfinite(value):
            return value
        return float(context.quantize(Decimal(repr(value)), unit)) + 0.0  # never -0.0

    return _per_distinct(round_one, doubles, pa.float64())


def _as_integer(type: pa.DataType, values: pa.Array) -> pa.Array:
    """Cut fractions off. A value that the type cannot hold becomes null."""
    limit = 2 ** (type.bit_width - 1)

    def within(whole: int | None) -> int | None:
        return whole if whole is not None and -limit <= whole < limit else None

    if values.type == pa.string():
        return _per_distinct(lambda text: within(_parse_integer(text)), values, type)
    if pa.types.is_decimal(values.type):
        return _per_distinct(lambda decimal: within(int(decimal)), values, type)
    if pa.types.is_floating(values.type):
        values, low, high = pc.trunc(values), float(-limit), float(limit - 1)
    else:
        low, high = -limit, limit - 1
    fits = pc.and_(pc.greater_equal(values, low), pc.less_equal(values, high))
    whole = pc.if_else(fits, values, None).cast(type, safe=False)
    return pc.if_else(pc.equal(values, high), pa.scalar(limit - 1, type), whole)


def _per_distinct(convert: Callable[[Any], Any], values: pa.Array, type: pa.DataType) -> pa.Array:
    coded = values.dictionary_encode()
    return pa.array(map(convert, coded.dictionary.to_pylist()), type).take(coded.indices)


def _parse_integer(text: str) -> int | None:
    whole = _WHOLE.fullmatch(text.strip(_BLANKS + "\x7f"))
    return int(whole[1] + whole[2]) if whole else None


def _parse_double(text: str) -> float | None:
    text = text.strip(_BLANKS)
    if number := _DOUBLE.fullmatch(text):
        return float(number[1])
    if number := _HEX.fullmatch(text):
        return float.fromhex(number[1])
    return float(text) if _NOT_FINITE.fullmatch(text) else None


def _spell_double(value: float) -> str:
    if not math.isfinite(value):
        return {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}[repr(value)]
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return repr(value)
    digits, exponent = f"{Decimal(repr(value)).normalize():e}".split("e")
    if "." not in digits:  # Java prints at least two
        digits, exponent = f"{value:.1e}".split("e")
    return f"{digits}E{int(exponent)}"
