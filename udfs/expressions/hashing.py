"""Spark's `xxhash64`, on which samples, splits and random decisions rest.

It is XXH64 (github.com/Cyan4973/xxHash) of each column's bytes, seeded by the hash so far.
"""

import numpy as np
import pyarrow as pa

from ..arrow import pc
from ..compiled import compiled

SPARK_SEED = 42
U = np.uint64
P1, P2, P3 = U(0x9E3779B185EBCA87), U(0xC2B2AE3D27D4EB4F), U(0x165667B19E3779F9)
P4, P5 = U(0x85EBCA77C2B2AE63), U(0x27D4EB2F165667C5)


def xxhash64(*columns: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Hash each row. A null leaves the hash as it was."""
    hashes = np.full(len(columns[0]), SPARK_SEED, U)
    for column in columns:
        start = 0
        for chunk in column.chunks if isinstance(column, pa.ChunkedArray) else [column]:
            if chunk.null_count < len(chunk):
                is_valid = np.array(chunk.is_valid())
                _hash_values(*_bytes_of(chunk), is_valid, hashes[start : start + len(chunk)])
            start += len(chunk)
    return pa.array(hashes.view(np.int64))


def shift_right_unsigned(numbers: pa.Array, bits: pa.Array) -> pa.Array:
    bits = pc.bit_wise_and(bits, 63).cast(pa.uint64())
    return pc.shift_right(numbers.view(pa.uint64()), bits).view(pa.int64())


def _bytes_of(column: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the bytes that Spark hashes, and the offset at which each value starts."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.type == pa.string():
        offsets = np.frombuffer(column.buffers()[1], np.int32)[column.offset :][: len(column) + 1]
        return np.frombuffer(column.buffers()[2] or b"", np.uint8).copy(), offsets.astype(np.int64)
    if column.type == pa.bool_():
        column = column.cast(pa.int32())
    if column.type == pa.float64():  # -0.0 counts as 0.0, and every NaN as one
        column = pc.if_else(pc.is_nan(column), np.nan, pc.add(column, 0.0))
    width = column.type.byte_width
    data = np.frombuffer(column.buffers()[1], np.uint8, width * len(column), width * column.offset)
    return data.copy(), np.arange(len(column) + 1) * width


@compiled
def _hash_values(
    data: np.ndarray, offsets: np.ndarray, is_valid: np.ndarray, hashes: np.ndarray
) -> None:
    def rotated(value: U, bits: int) -> U:
        return (value << U(bits)) | (value >> U(64 - bits))

    def mixed(state: U, word: U) -> U:
        return rotated(state + word * P2, 31) * P1

    def word_at(at: int, width: int) -> U:
        word = U(0)
        for byte in range(width):
            word |= U(data[at + byte]) << U(8 * byte)
        return word

    for row in range(len(hashes)):
        if not is_valid[row]:
            continue
        at, stop, seed = offsets[row], offsets[row + 1], hashes[row]
        state = seed + P5
        if stop - at >= 32:
            a, b, c, d = seed + P1 + P2, seed + P2, seed, seed - P1
            while stop - at >= 32:
                a, b = mixed(a, word_at(at, 8)), mixed(b, word_at(at + 8, 8))
                c, d = mixed(c, word_at(at + 16, 8)), mixed(d, word_at(at + 24, 8))
                at += 32
            state = rotated(a, 1) + rotated(b, 7) + rotated(c, 12) + rotated(d, 18)
            for lane in (a, b, c, d):
                state = (state ^ mixed(U(0), lane)) * P1 + P4
        state += U(stop - offsets[row])
        while stop - at >= 8:
            state = rotated(state ^ mixed(U(0), word_at(at, 8)), 27) * P1 + P4
            at += 8
        if stop - at >= 4:
            state = rotated(state ^ (word_at(at, 4) * P1), 23) * P2 + P3
            at += 4
        while at < stop:
            state = rotated(state ^ (U(data[at]) * P5), 11) * P1
            at += 1
        state = (state ^ (state >> U(33))) * P2
        state = (state ^ (state >> U(29))) * P3
        hashes[row] = state ^ (state >> U(32))
