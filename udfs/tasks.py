"""What a Spark task runs: a function on some items, whose results go back as bytes."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from .errors import DataError
from .location import Location
from .scans import Reader
from .shuffle import write_by_split
from .splits import Split

RESULTS = "result binary"


class Work(NamedTuple):
    function: Callable[[Any, Any], Any]
    shared: Any  # as a broadcast variable, once it is sent
    items: Sequence[Any]


class InClosure(NamedTuple):
    """Stands for a broadcast variable, which Spark Connect does not have."""

    value: Any


def run_items(work: Work, numbers: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Run the items with these numbers. A fault in the data is a result, so is not retried."""
    for number in _each(numbers):
        try:
            result = work.function(work.shared.value, work.items[number])
        except DataError as fault:
            result = fault
        yield _as_row(result)


def read_splits(work: Work, numbers: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Hand a scan's rows to Spark."""
    reader: Reader = work.shared.value
    for number in _each(numbers):
        split: Split = work.items[number]
        yield from reader.read_batches(split)


def write_annotations(
    folder: Location, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Take back what Spark has computed for a scan's rows."""
    for rows in batches:
        yield _as_row(write_by_split(pa.table(rows), folder))


def _each(numbers: Iterable[pa.RecordBatch]) -> Iterator[int]:
    for batch in numbers:
        yield from batch["id"].to_pylist()


def _as_row(result: Any) -> pa.RecordBatch:
    return pa.record_batch({"result": [pickle.dumps(result)]})
