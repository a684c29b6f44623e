"""Proves that a batch's keys are distinct from their hashes, far sooner than a shuffle would."""

import math
import uuid
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from .location import Location


class HashRange(NamedTuple):
    """One of so many equal ranges of all hashes."""

    number: int
    of: int


def save_key_hashes(hashes: Sequence[pa.Array], folder: Location) -> Location:
    """Keep a split's hashes in order."""
    file = folder / f"{uuid.uuid4().hex}.hashes"
    with file.create() as stream:
        stream.write(np.sort(pa.chunked_array(hashes, pa.int64()).to_numpy().view(np.uint64)).data)
    return file


def any_hash_repeats(files: Sequence[Location], within: HashRange) -> bool:
    """Tell whether two hashes in a range may be equal."""
    number, of = within
    lowest, highest = number * 2**64 // of, (number + 1) * 2**64 // of - 1
    parts = []
    for file in files:
        with file.filesystem.open_input_file(file.path) as stream:
            # Hashes spread evenly, so a range's place in the file is known to a few deviations.
            count = stream.size() // 8
            slack = 4 * math.isqrt(count) + 8
            first = max(count * number // of - slack, 0)
            last = min(count * (number + 1) // of + slack, count)
            hashes = np.frombuffer(stream.read_at(8 * (last - first), 8 * first), np.uint64)
        if (first and int(hashes[0]) >= lowest) or (last < count and int(hashes[-1]) <= highest):
            return True  # so uneven a spread comes of repeats, and a shuffle will tell
        start = hashes.searchsorted(np.uint64(lowest))
        parts.append(np.array(hashes[start : hashes.searchsorted(np.uint64(highest), "right")]))
    ordered = np.sort(np.concatenate(parts))
    return bool((ordered[1:] == ordered[:-1]).any())
