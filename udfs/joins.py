"""Matches rows by key, within one bucket of a shuffle."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from .arrow import pc
from .splits import POSITION


def combined_codes(keys: Sequence[pa.DictionaryArray], rows: int) -> np.ndarray:
    """Give each row one number for its values in all the keys. Null is a value too."""
    codes, count = np.zeros(rows, np.int64), 1
    for key in keys:
        size = len(key.dictionary) + 1
        if count * size > np.iinfo(np.int64).max:
            codes, count = pd.factorize(codes)[0], rows
        codes = codes * size + pc.fill_null(key.indices, size - 1).to_numpy()
        count *= size
    return codes


def key_numbers(key: Sequence[str], *tables: pa.Table) -> list[np.ndarray]:
    """Number each table's rows from 0, so that equal keys have equal numbers in all of them."""

    def encoded(name: str) -> pa.DictionaryArray:
        chunks = [chunk for table in tables for chunk in table[name].chunks]
        return pa.chunked_array(chunks, tables[0][name].type).dictionary_encode().combine_chunks()

    numbers = pd.factorize(combined_codes([*map(encoded, key)], sum(map(len, tables))))[0]
    return np.split(numbers, np.cumsum([len(table) for table in tables[:-1]]))


def matches(key: Sequence[str], left: pa.Table, right: pa.Table) -> pa.Array:
    """Return, for each left row, the position of the right row with its key, or null."""
    of_left, of_right = key_numbers(key, left, right)
    by_number = np.full(len(left) + len(right), -1)
    by_number[of_right] = np.arange(len(right))
    return pa.array(by_number[of_left], mask=by_number[of_left] < 0)


def left_join(key: Sequence[str], left: pa.Table, right: pa.Table) -> pa.Table:
    """Annotate the left rows with the right's other columns. The right's keys are distinct."""
    matched = right.drop_columns(list(key)).take(matches(key, left, right))
    return annotated(left, dict(zip(matched.column_names, matched.columns, strict=True)))


def annotated(rows: pa.Table, columns: dict) -> pa.Table:
    """Put new columns beside the rows' positions."""
    return pa.table({name: rows[name] for name in POSITION.names} | columns)
