"""The least and the greatest value of a column, for a file's statistics."""

import math
from typing import Any

import numpy as np
import pyarrow as pa

from .arrow import pc, raw_doubles
from .compiled import without_allocation


def extremes_of(column: pa.ChunkedArray) -> list[Any]:
    """Return values among which both are. NaN, which Spark takes for the largest, is one."""
    if column.null_count == len(column):
        return []
    if pa.types.is_floating(column.type):
        chunks = (
            chunk for chunk in column.cast(pa.float64()).chunks if chunk.null_count < len(chunk)
        )
        return [value for chunk in chunks for value in _of_doubles(chunk)]
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us"))
    return list(pc.min_max(column).as_py().values())


def _of_doubles(doubles: pa.Array) -> tuple[float, float]:
    """pyarrow's own is slow where there are nulls."""
    values = raw_doubles(doubles)
    if not doubles.null_count:
        return float(values.min()), float(values.max())
    return _of_valid(values, np.frombuffer(doubles.buffers()[0], np.uint8), doubles.offset)


@without_allocation
def _of_valid(values: np.ndarray, validity: np.ndarray, offset: int) -> tuple[float, float]:
    least, greatest, has_nan = math.inf, -math.inf, False
    for row, value in enumerate(values):
        bit = np.uint64(row + offset)
        is_valid = (validity[bit >> np.uint64(3)] >> (bit & np.uint64(7))) & np.uint64(1) != 0
        # The rare cases come first, so that the branches can be predicted.
        if not least <= value <= greatest and is_valid:
            least, greatest, has_nan = (
                min(least, value),
                max(greatest, value),
                has_nan or value != value,
            )
    return least, math.nan if has_nan else greatest
