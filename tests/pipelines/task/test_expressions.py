"""Holds the subset that tasks evaluate to Spark's own answers, errors and nulls included."""

import math
import random
from datetime import UTC, date, datetime
from pprint import pformat

import pyarrow as pa
import pytest
from pyspark.errors import PySparkException

from nightscore.pipelines.task.expressions import Unsupported, cast_to, compile_sql
from nightscore.udfs.arrow import TIMESTAMP
from nightscore.udfs.errors import ExpressionFault


def moment(*parts):
    return datetime(*parts, tzinfo=UTC)


WHOLE = [0, 1, -1, 2, 7, -7, 90, 1461, -14610, 36525, 2**31, 2**53 + 1]
DOUBLES = [0.0, -0.0, 1.0, -2.5, 0.1, 1.005, 0.5, 1e-4, 1234567.8, 1e7, 2e23, -1e300, 5e-324]
TEXTS = ["", "a", "B", "é", "12", " 7 ", "-0.5", "1e3", "2d", ".5", "1_0", "0x1p3", "inf", "nan"]
DATES = [date(2024, 2, 29), date(2025, 2, 28), date(2026, 1, 31), date(1969, 12, 31), date(1, 1, 1)]
TIMES = [
    moment(2026, 3, 29, 1, 30),
    moment(2025, 2, 28, 23, 59, 59, 999_000),
    moment(1969, 12, 31, 23, 0, 10, 1),
    moment(1950, 6, 30),
]
VALUES = {
    "i": (pa.int64(), WHOLE),
    "j": (pa.int64(), [*WHOLE, 2**63 - 1, -(2**63)]),
    "label": (pa.int32(), [0, 1]),
    "x": (pa.float64(), DOUBLES),
    "y": (pa.float64(), [*DOUBLES, math.nan, math.inf, -math.inf]),
    "s": (pa.string(), [*TEXTS, "a text that is longer than thirty-two bytes, for the hash"]),
    "b": (pa.bool_(), [True, False]),
    "d": (pa.date32(), DATES),
    "t": (TIMESTAMP, TIMES),
}
TYPES = {name: type for name, (type, _) in VALUES.items()}

# {n} is a number, {c} a condition, {s} a text and {t} a time.
LEAVES = {
    "n": [*"iijxxy", "label", "0", "1", "-3", "100", "0.1", "365.25", "-2.50", "1.5D", "1e3"],
    "c": ["b", "true", "i > 1", "x <= 0.5"],
    "s": ["s", "s", "'a'", "'12'"],
    "t": ["d", "t", "DATE '2025-01-31'"],
}
FORMS = {
    "n": [
        *(f"({{n}} {operator} {{n}})" for operator in ("+", "-", "*", "/", "%", "div")),
        *(f"{name}({{n}}, {{n}})" for name in ("try_divide", "greatest", "least", "nullif")),
        *(f"{name}({{n}})" for name in ("floor", "ceil", "abs", "round", "sqrt", "-")),
        *(f"{name}({{t}})" for name in ("year", "month", "day", "hour", "minute", "dayofweek")),
        *(f"try_cast({{{of}}} AS {to})" for of in "nsc" for to in ("double", "bigint", "int")),
        *("cast({n} AS bigint)", "cast({s} AS double)", "cast(cast({t} AS timestamp) AS double)"),
        *("{n} + {n} * {n}", "round({n}, 2)", "coalesce({n}, {n})", "if({c}, {n}, NULL)"),
        *("months_between({t}, {t})", "datediff({t}, {t})", "xxhash64({n}, {s}, {t}, {c})"),
        "CASE WHEN {c} THEN {n} WHEN {c} THEN {n} ELSE {n} END",
        "CASE {s} WHEN 'a' THEN {n} END",
        "shiftrightunsigned(xxhash64('split', 0, {s}), 11) / 9007199254740992D",
    ],
    "c": [
        *(f"({{n}} {operator} {{n}})" for operator in ("=", "<", ">=", "!=", "<=>")),
        *("({c} AND {c})", "({c} OR {c})", "(NOT {c})", "({c} OR NOT {c} AND {c})"),
        *("({n} IS NULL)", "(({c}) IS NOT TRUE)", "({n} BETWEEN {n} AND {n})", "({s} < {s})"),
        *("({n} IN (0, 1, 7))", "({n} NOT IN (i, 2, NULL))", "({s} IN ('a', ''))"),
        *("({t} >= '2025-02-28')", "({t} < {t})", "({s} IS DISTINCT FROM {s})"),
        "cast({n} AS boolean)",
    ],
    "s": [
        *(f"cast({{{of}}} AS string)" for of in "ntc"),
        *("concat_ws('/', {s}, {n}, {t})", "({s} || {s})", "concat({s}, {n})", "nvl({s}, {s})"),
    ],
    "t": ["to_date({t})", "greatest({t}, {t})", "if({c}, {t}, {t})", "cast({t} AS timestamp)"],
}


def generated(chance, kind, depth):
    if not depth:
        return chance.choice(LEAVES[kind])

    class Operands:
        def __getitem__(self, kind):
            return generated(chance, kind, chance.randrange(depth))

    return chance.choice(FORMS[kind]).format_map(Operands())


def supported(sql):
    try:
        expression = compile_sql(sql, TYPES)
        is_decimal = pa.types.is_decimal(expression.type)
        if is_decimal:  # no column is one
            return f"cast({sql} AS double)", cast_to(expression, pa.float64())
        return sql, expression
    except Unsupported:
        return None


def random_rows(chance, count):
    columns = {
        name: pa.array(chance.choices([*values, None], k=count), type)
        for name, (type, values) in VALUES.items()
    }
    return pa.record_batch({"row": range(count), **columns})


def ours(expression, rows):
    try:
        return expression.evaluate(rows)
    except ExpressionFault:
        return None


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))]
)
def test_generated_expressions_give_sparks_values_and_types(seed, spark):
    chance = random.Random(seed)
    rows = random_rows(chance, 150)
    frame = spark.createDataFrame(pa.table(rows)).coalesce(1).cache()
    texts = dict.fromkeys(generated(chance, chance.choice("nnnccst"), 3) for _ in range(500))
    cases = [case for case in map(supported, texts) if case]
    assert len(cases) > 0.7 * len(texts)
    guarded, expected, failures, wrong = [], [], [], {}
    for sql, expression in cases:
        fails = []
        if ours(expression, rows) is None:
            fails = [at for at in range(len(rows)) if ours(expression, rows[at : at + 1]) is None]
            failures.append((sql, fails[0]))
        if len(fails) < len(rows):
            guard = f"row NOT IN ({', '.join(map(str, [-1, *fails]))})"
            guarded.append(f"if({guard}, {sql}, NULL)")
            expected.append(compile_sql(guarded[-1], TYPES | {"row": pa.int64()}).evaluate(rows))
    for start in range(0, len(guarded), 50):
        chosen = slice(start, start + 50)
        named = (f"{sql} AS c{at}" for at, sql in enumerate(guarded[chosen]))
        answers = frame.selectExpr(*named).toArrow().columns
        for sql, values, answer in zip(guarded[chosen], expected[chosen], answers, strict=True):
            pairs = zip(values.cast("string"), answer.cast("string"), strict=True)
            if differing := [at for at, (a, b) in enumerate(pairs) if a != b]:
                wrong[sql] = [
                    part[differing[0] :][:1].to_pylist() for part in (rows, values, answer)
                ]
            elif values.type != answer.type:
                wrong[sql] = values.type, answer.type
    assert not wrong, pformat(wrong, width=300)
    for sql, row in failures[:25]:
        with pytest.raises(PySparkException, match=r"SQLSTATE: 22"):
            frame.where(f"row = {row}").selectExpr(sql).collect()
            pytest.fail(f"Spark does not fail on {sql} for {rows[row : row + 1].to_pylist()}")


@pytest.mark.parametrize(
    "sql",
    [
        *("ln(x)", "s = 1", "floor(x, 2)", "to_date(s, 'yyyy')", "datediff(hour, t, t)"),
        *(r"s = 'a\%'", "s = 'it''s'", "cast(x AS decimal(5, 2))", "cast(s AS date)", "rand()"),
        *("i IN (SELECT 1)", "months_between(t, d, false)", "x +", "i; j", "i AS j", "d + 1"),
    ],
)
def test_all_else_is_left_to_spark(sql):
    assert supported(sql) is None
