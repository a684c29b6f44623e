"""pyarrow's compute functions, which it makes out of a type checker's sight, and its buffers."""

import math
from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute

pc: Any = pyarrow.compute
NO_TEXT = pyarrow.scalar(None, pyarrow.string())
TIMESTAMP = pyarrow.timestamp("us", "UTC")


def empty_array(shape: tuple[int, ...], dtype: type[np.generic]) -> np.ndarray:
    """Allocate from Arrow's pool, which reuses large blocks where NumPy would map new pages."""
    buffer = pyarrow.allocate_buffer(math.prod(shape) * np.dtype(dtype).itemsize)
    return np.frombuffer(buffer, dtype).reshape(shape)


def validity(is_valid: np.ndarray) -> pyarrow.Buffer | None:
    """Return the bitmap by which an Arrow array marks its nulls."""
    return None if is_valid.all() else pyarrow.py_buffer(np.packbits(is_valid, bitorder="little"))


def raw_doubles(doubles: pyarrow.Array) -> np.ndarray:
    """Return the array's values without a copy. A null may stand for any."""
    return np.frombuffer(doubles.buffers()[1], np.float64, len(doubles), 8 * doubles.offset)
