"""Brings together the rows that share a key, for history, repeated keys and joins."""

import math
import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...udfs import shuffle
from ...udfs.joins import left_join
from ...udfs.splits import POSITION
from .scan import AnnotationFiles, Scan

ROWS_PER_BUCKET = 1_000_000
FEW_ROWS = 200_000  # for which one task is quicker than a shuffle
MOST_FILTERING_ROWS, FILTER_SLOTS_PER_ROW = 1_000_000, 16


class Selection(NamedTuple):
    """A scan, and which of its columns the function gets besides the key."""

    scan: Scan
    columns: Sequence[str] = ()


def group[Result](
    function: Callable[..., Result], key: Sequence[str], *inputs: Selection, shared: Any = None
) -> list[Result]:
    """Return `function(shared, *tables)` for each bucket of keys, with a table for each input."""
    return _shuffled(function, key, inputs, shared, annotates=False)


def annotate(
    function: Callable[..., pa.Table], key: Sequence[str], *inputs: Selection, shared: Any = None
) -> AnnotationFiles:
    """Group as `group` does, for a function that makes columns for the first input's rows.

    It returns them beside the rows' positions, and `Scan.with_annotations` takes the result.
    The other inputs may lack rows whose key the first does not have.
    """
    first = Selection(inputs[0].scan, [*POSITION.names, *inputs[0].columns])
    return _shuffled(function, key, [first, *inputs[1:]], shared, annotates=True)


def joined(left: Scan, right: Scan, key: Sequence[str], columns: Sequence[str]) -> Scan:
    """Left-join some columns of a scan whose keys are distinct."""
    files = annotate(left_join, key, Selection(left), Selection(right, columns), shared=key)
    return left.with_annotations(files, {name: right.types[name] for name in columns})


def _shuffled(
    function: Callable,
    key: Sequence[str],
    inputs: Sequence[Selection],
    shared: Any,
    annotates: bool,
) -> list[Any]:
    engine, rows = inputs[0].scan.engine, sum(scan.most_rows for scan, _ in inputs)
    buckets = 1 if rows <= FEW_ROWS else max(engine.cores, math.ceil(rows / ROWS_PER_BUCKET))
    readers = [scan.reader([*key, *columns]) for scan, columns in inputs]
    folder = engine.scratch / uuid.uuid4().hex
    work = shuffle.Shuffle(function, shared, readers, key, buckets, folder, annotates)
    if buckets == 1:
        return engine.map(shuffle.gather_all, [[scan.splits for scan, _ in inputs]], work)
    first = inputs[0].scan
    if annotates and first.most_rows <= min(MOST_FILTERING_ROWS, rows // 10):
        work = replace(work, is_wanted=_key_filter(first, work))
    sources = [
        shuffle.Source(number, split)
        for number, (scan, _) in enumerate(inputs)
        for split in scan.splits
    ]
    scattered = engine.map(shuffle.scatter, sources, work, rows)
    by_bucket = [[[] for _ in inputs] for _ in range(buckets)]
    for source, parts in zip(sources, scattered, strict=True):
        for bucket, part in parts.items():
            by_bucket[bucket][source.reader].append(part)
    return engine.map(shuffle.gather, by_bucket, work)


def _key_filter(few: Scan, work: shuffle.Shuffle) -> np.ndarray:
    """Mark a few rows' keys, so that a year of records need not be shuffled to meet them."""
    is_wanted = np.zeros(FILTER_SLOTS_PER_ROW * few.most_rows + 1, bool)
    for hashes in few.engine.map(shuffle.key_hashes, few.splits, work, few.most_rows):
        is_wanted[hashes % len(is_wanted)] = True
    return is_wanted
