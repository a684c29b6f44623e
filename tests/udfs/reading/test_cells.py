"""The compiled reader beside Python's csv and float, and beside the cleaning of cells as text."""

import csv
import io
from dataclasses import replace

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from nightscore.udfs.cleaning.cells import _clean_distinct, clean, clean_parsed
from nightscore.udfs.cleaning.rule import Rule, Spelling
from nightscore.udfs.reading.delimited import parse_block
from nightscore.udfs.reading.row_ends import blocks
from nightscore.udfs.reading.source import Layout, NumberColumns

DECIMALS = st.from_regex(r"-?[0-9]{0,19}(\.[0-9]{0,19})?", fullmatch=True)
CELLS = st.one_of(
    st.sampled_from(["", "-9", "-9.0", "-9,0", "999", "NA", ".", "-", "1e3", " 5", "5%", "1,234"]),
    st.integers(-20, 200).map(str),
    st.text('019.,-e" ', max_size=6),
    DECIMALS,
)
RULES = st.builds(
    Rule,
    st.just("x"),
    st.sampled_from(["number", "integer"]),
    missing=st.sampled_from([(), ("-9", "999"), ("-9,0",)]),
    min=st.sampled_from([None, 0]),
    max=st.sampled_from([None, 100]),
    outside=st.sampled_from(["reject", "missing", "keep"]),
    unit=st.sampled_from([None, "%"]),
    required=st.booleans(),
) | st.just(Rule("x", "special", allowed=("-9", "999", "NA")))


def parsed(rows, decimal=".", separator=",", quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([1, *row] for row in rows)
    (block,) = blocks([text.getvalue().encode()], separator)
    positions = range(1 + len(rows[0]))
    layout = Layout("delimited", tuple(map(str, positions)), separator)
    return parse_block(block, layout, positions, NumberColumns(positions[1:], decimal))


@given(st.lists(st.tuples(*[st.text('1a,"\n\r é', max_size=5)] * 3), min_size=1), st.booleans())
def test_cells_are_those_that_were_written(rows, is_all_quoted):
    read = parsed(rows, quoting=csv.QUOTE_ALL if is_all_quoted else csv.QUOTE_MINIMAL)
    for position, column in enumerate(zip(*rows, strict=True), 1):
        assert read.cells[position].to_pylist() == [cell or None for cell in column]
    assert read.may_have_separators == any("," in cell for row in rows for cell in row)


def test_numbers_are_pythons_to_the_last_bit():
    random = np.random.default_rng(0)
    values = random.normal(size=20_000) * 10.0 ** random.integers(-6, 12, 20_000)
    cells = [f"{value:.{at % 12}f}" for at, value in enumerate(values)]
    numbers = parsed([[cell] for cell in cells]).numbers[1]
    is_plain = ~numbers.is_other
    assert is_plain.mean() > 0.8
    expected = np.array([float(cell) for cell in cells])[is_plain]
    assert numbers.values.drop_null().to_numpy().tobytes() == expected.tobytes()


@settings(max_examples=400)
@given(st.lists(CELLS, min_size=1, max_size=8), RULES, st.sampled_from([".", ",", None]))
def test_the_quick_routes_clean_as_the_text_does(cells, rule, decimal):
    rows, spelling = parsed([[cell] for cell in cells], decimal, ";"), Spelling(decimal)

    def plainly(cleaned):
        faults = cleaned.faults or pa.nulls(len(cells))
        return replace(cleaned, values=cleaned.values.to_pylist(), faults=faults.to_pylist())

    expected = plainly(_clean_distinct(rows.cells[1], rule, spelling))
    assert plainly(clean_parsed(rows.numbers[1], lambda: rows.cells[1], rule, spelling)) == expected
    assert plainly(clean(rows.cells[1], rule, spelling)) == expected
