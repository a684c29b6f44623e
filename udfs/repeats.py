"""Finds repeated keys and repeated rows, within one bucket of a shuffle."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from .arrow import pc
from .joins import annotated, key_numbers, matches

IS_REPEAT, FILE_NUMBER = "_is_repeat", "_file"


class Overlap(NamedTuple):
    """Counts that add up over the buckets."""

    stored: Counter[str]  # rows, by their file
    in_place: Counter[str]  # those of them that a new file has in the same row
    shared: int  # contents that are once in the stored rows, and once in the new
    twins: int  # contents that are twice on one side, and nowhere else


def file_numbers(names: pa.Array, source_file: pa.Array) -> pa.Array:
    """Return the place of each row's file among the names, from 1."""
    return pc.add(pc.index_in(source_file, names).cast(pa.int64()), 1)


def repeated_keys(key: Sequence[str], staged: pa.Table, *stored: pa.Table) -> pa.Table:
    """Mark each staged row whose key a stored row has, or an earlier staged one."""
    staged = staged.sort_by([(FILE_NUMBER, "ascending"), ("source_row", "ascending")])
    numbers = np.concatenate(key_numbers(key, *stored, staged))
    repeats = staged.filter(pa.array(pd.Index(numbers).duplicated()[len(numbers) - len(staged) :]))
    return annotated(repeats, {IS_REPEAT: pa.repeat(True, len(repeats))})


def overlap(_: None, stored: pa.Table, new: pa.Table) -> Overlap:
    """Compare rows by `_content`, a hash of their values."""
    is_in_place = matches(["_content", "source_row"], stored, new).is_valid().to_numpy(False)
    files = stored["source_file"].to_pandas()
    of_stored, of_new = (
        np.bincount(numbers, minlength=len(stored) + len(new))
        for numbers in key_numbers(["_content"], stored, new)
    )
    is_pair = of_stored + of_new == 2
    return Overlap(
        Counter(files.value_counts().to_dict()),
        Counter(files[is_in_place].value_counts().to_dict()),
        int((is_pair & (of_new == 1)).sum()),
        int((is_pair & (of_new != 1)).sum()),
    )


def as_json(names: Sequence[str], *columns: pa.Array) -> pa.Array:
    """Write each row as a JSON object, without its nulls."""
    rows = pa.record_batch(list(columns), list(names)).to_pylist()
    known = ({name: value for name, value in row.items() if value is not None} for row in rows)
    texts = (
        json.dumps(row, default=str, ensure_ascii=False, separators=(",", ":")) for row in known
    )
    return pa.array(texts, pa.string())
