"""Proves that a batch's keys are distinct from their hashes, far sooner than a shuffle would."""

import math
from collections.abc import Sequence

import numpy as np
from pandas.core.util.hashing import hash_pandas_object
from pyarrow import parquet

from .location import Location


def hashes_path(records: Location) -> str:
    folder, _, name = records.path.rpartition("/")
    return f"{folder}/_{name}.hashes"  # Spark reads no file that starts with an underscore


def save_key_hashes(records: Location, key: Sequence[str]) -> None:
    """Beside a file of staged records, keep its keys' hashes in order."""
    with parquet.ParquetFile(records.path, filesystem=records.filesystem) as file:
        keys = (batch.to_pandas() for batch in file.iter_batches(columns=key, use_threads=False))
        hashes = [
            hash_pandas_object(part, index=False, categorize=False).to_numpy() for part in keys
        ]
    with records.filesystem.open_output_stream(hashes_path(records)) as stream:
        stream.write(np.sort(np.concatenate([np.empty(0, np.uint64), *hashes])).tobytes())


def any_hash_repeats(files: Sequence[Location], share: int, shares: int) -> bool:
    """Whether two hashes may be equal, within one of so many equal ranges."""
    lowest, highest = share * 2**64 // shares, (share + 1) * 2**64 // shares - 1
    parts = []
    for records in files:
        with records.filesystem.open_input_file(hashes_path(records)) as stream:
            # Hashes spread evenly, so a range's place in the file is known to a few deviations.
            count = stream.size() // 8
            slack = 4 * math.isqrt(count) + 8
            first = max(count * share // shares - slack, 0)
            last = min(count * (share + 1) // shares + slack, count)
            hashes = np.frombuffer(stream.read_at(8 * (last - first), 8 * first), np.uint64)
        if (first and int(hashes[0]) >= lowest) or (last < count and int(hashes[-1]) <= highest):
            return True  # so uneven a spread comes of repeats, and a shuffle will tell
        start = hashes.searchsorted(np.uint64(lowest))
        parts.append(np.array(hashes[start : hashes.searchsorted(np.uint64(highest), "right")]))
    ordered = np.sort(np.concatenate(parts))
    return bool((ordered[1:] == ordered[:-1]).any())
