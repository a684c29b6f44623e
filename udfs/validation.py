"""Turns decisions into the few distinct values by which a validation counts them."""

from functools import cache

import numpy as np
import pyarrow as pa

from .arrow import pc


def to_four_digits(scores: pa.Array) -> pa.Array:
    """Round down, so that a score is at a cut-off of four digits or above just when it was."""
    values, grid = scores.to_numpy(zero_copy_only=False), _grid()
    below = grid[(np.searchsorted(grid, values, "right") - 1).clip(0)]
    return pa.array(below, mask=np.isnan(values))


@cache
def _grid() -> np.ndarray:
    digits = np.arange(1000, 10_000.0)
    decades = [digits / 10.0**-n if n < 0 else digits * 10.0**n for n in range(-15, 10)]
    return np.concatenate([[0], *decades])


def reason_code(position: int, reasons: pa.Array) -> pa.Array:
    """Return the code of each record's first reason, or its second, and so on."""
    has_one = pc.greater(pc.list_value_length(reasons), position)
    at = pc.if_else(has_one, pc.add(reasons.offsets[:-1], position), None)
    return reasons.values.field("code").take(at)
