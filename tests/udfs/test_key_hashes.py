import tempfile

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from nightscore.pipelines.warehouse.place import Place
from nightscore.udfs.key_hashes import any_hash_repeats, save_key_hashes

SCHEMA = pa.schema({"account": pa.string(), "month": pa.int64()})
KEYS = st.tuples(st.sampled_from(["7", "07", "é"]), st.integers(2**53, 2**53 + 9))


@given(st.lists(st.lists(KEYS, max_size=4), min_size=1, max_size=3), st.integers(1, 5))
def test_a_repeat_is_found_in_some_share_exactly_when_there_is_one(pieces, shares):
    with tempfile.TemporaryDirectory() as folder:
        files = [Place(f"{folder}/{number}.parquet").location for number in range(len(pieces))]
        for file, keys in zip(files, pieces, strict=True):
            rows = [dict(zip(SCHEMA.names, key, strict=True)) for key in keys]
            parquet.write_table(pa.Table.from_pylist(rows, SCHEMA), file.path)
            save_key_hashes(file, SCHEMA.names)
        found = any(any_hash_repeats(files, share, shares) for share in range(shares))
    keys = [key for piece in pieces for key in piece]
    assert found == (len(set(keys)) < len(keys))
