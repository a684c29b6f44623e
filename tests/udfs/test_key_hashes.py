import tempfile

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from nightscore.udfs.key_hashes import any_hash_repeats, save_key_hashes
from nightscore.udfs.location import Location

SCHEMA = pa.schema({"account": pa.string(), "month": pa.int64()})
KEYS = st.tuples(st.sampled_from(["7", "07", "é"]), st.integers(2**53, 2**53 + 9))


@given(st.lists(st.lists(KEYS, max_size=4), min_size=1, max_size=3), st.integers(1, 5))
def test_a_repeat_is_found_in_some_share_exactly_when_there_is_one(pieces, shares):
    with tempfile.TemporaryDirectory() as folder:
        files = [Location.local(f"{folder}/{number}.parquet") for number in range(len(pieces))]
        for file, keys in zip(files, pieces, strict=True):
            rows = [dict(zip(SCHEMA.names, key, strict=True)) for key in keys]
            parquet.write_table(pa.Table.from_pylist(rows, SCHEMA), file.path)
            save_key_hashes(file, SCHEMA.names)
        found = any(any_hash_repeats(files, share, shares) for share in range(shares))
    keys = [key for piece in pieces for key in piece]
    assert found == (len(set(keys)) < len(keys))


@pytest.mark.parametrize("repeats", [0, 1, 30_000])
def test_a_share_reads_only_its_part_of_a_long_file_and_misses_nothing(repeats, tmp_path):
    for repeated in range(5):
        files = [Location.local(f"{tmp_path}/{number}.parquet") for number in range(2)]
        keys = range(50_000), [*range(50_000, 70_000), *[repeated] * repeats]
        for file, own in zip(files, keys, strict=True):
            parquet.write_table(pa.table({"id": own}), file.path)
            save_key_hashes(file, ["id"])
        assert any(any_hash_repeats(files, share, 20) for share in range(20)) == bool(repeats)
