from collections import defaultdict

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from nightscore.udfs.aggregation import Aggregate, Aggregation, decoded

SCHEMA = pa.schema({"code": pa.string(), "row": pa.bool_(), "n": pa.int64()})
ROWS = st.tuples(
    st.sampled_from([None, "", "a", "b"]), st.none() | st.booleans(), st.integers(0, 9)
)


@given(st.lists(st.lists(ROWS, max_size=12), min_size=1, max_size=3))
def test_partial_results_add_up_to_the_groups_of_all_rows(parts):
    results = {"total": Aggregate("sum", "n"), "rows": Aggregate("count", "n")}
    aggregation, expected = Aggregation(["code", "row"], results), defaultdict(list)
    for *key, n in (row for part in parts for row in part):
        expected[*key].append(n)
    tables = [
        pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in part], SCHEMA)
        for part in parts
    ]
    groups = decoded(aggregation.merged([*map(aggregation.of_rows, tables)])).to_pylist()
    assert len(groups) == len(expected)
    for group in groups:
        values = expected[group["code"], group["row"]]
        assert (group["total"], group["rows"]) == (sum(values), len(values))


def test_keys_with_more_combinations_than_a_number_holds():
    rows = pa.table({f"k{at}": np.tile(np.arange(4095), 2) for at in range(8)})
    aggregation = Aggregation(rows.column_names, {"rows": Aggregate("count", "k0")})
    assert aggregation.of_rows(rows)["rows"].to_pylist() == [2] * 4095
