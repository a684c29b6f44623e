import math

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from nightscore.udfs.extremes import extremes_of


@given(st.lists(st.lists(st.none() | st.floats(), max_size=20), max_size=3), st.integers(0, 9))
def test_they_are_those_of_the_values_that_are_not_null(chunks, skipped):
    column = pa.chunked_array(chunks, pa.float64())[skipped:]
    values, found = column.drop_null().to_pylist(), extremes_of(column)
    if any(map(math.isnan, values)):
        assert any(map(math.isnan, found))
    else:
        assert sorted(found)[:1] + sorted(found)[-1:] == sorted(values)[:1] + sorted(values)[-1:]
