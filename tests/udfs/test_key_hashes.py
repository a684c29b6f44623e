import tempfile

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nightscore.udfs.expressions.hashing import xxhash64
from nightscore.udfs.key_hashes import HashRange, any_hash_repeats, save_key_hashes
from nightscore.udfs.location import Location

SCHEMA = pa.schema({"account": pa.string(), "month": pa.int64()})
KEYS = st.tuples(st.sampled_from(["7", "07", "é"]), st.integers(2**53, 2**53 + 9))


@given(st.lists(st.lists(KEYS, max_size=4), min_size=1, max_size=3), st.integers(1, 5))
def test_a_repeat_is_found_in_some_share_exactly_when_there_is_one(pieces, shares):
    with tempfile.TemporaryDirectory() as folder:
        tables = (
            pa.Table.from_pylist(
                [dict(zip(SCHEMA.names, key, strict=True)) for key in keys], SCHEMA
            )
            for keys in pieces
        )
        files = [save_key_hashes([xxhash64(*t.columns)], Location.local(folder)) for t in tables]
        found = any(any_hash_repeats(files, HashRange(share, shares)) for share in range(shares))
    keys = [key for piece in pieces for key in piece]
    assert found == (len(set(keys)) < len(keys))


@pytest.mark.parametrize("repeats", [0, 1, 30_000])
def test_a_share_reads_only_its_part_of_a_long_file_and_misses_nothing(repeats, tmp_path):
    for repeated in range(5):
        keys = range(50_000), [*range(50_000, 70_000), *[repeated] * repeats]
        files = [save_key_hashes([xxhash64(pa.array(k))], Location.local(tmp_path)) for k in keys]
        assert any(any_hash_repeats(files, HashRange(n, 20)) for n in range(20)) == bool(repeats)
