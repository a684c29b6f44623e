"""What a Spark task runs: a function on some items, whose results go back as bytes."""

import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from .errors import DataError
from .location import MIB, Location
from .scans import Reader
from .shuffle import write_by_split
from .splits import Split

RESULTS = "result binary"
MOST_RESULT_BYTES = 256 * MIB  # of all tasks together. Spark fails a job that returns over 1 GiB.


class Work(NamedTuple):
    function: Callable[[Any, Any], Any]
    shared: Any  # as a broadcast variable, once it is sent
    items: Sequence[Any]
    scratch: Location


class Spilled(NamedTuple):
    """Stands for a large result, which is in a file."""

    file: Location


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
        yield as_result(result, MOST_RESULT_BYTES // len(work.items), work.scratch)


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
        yield as_result(write_by_split(pa.table(rows), folder))


def _each(numbers: Iterable[pa.RecordBatch]) -> Iterator[int]:
    for batch in numbers:
        yield from batch["id"].to_pylist()


def as_result(result: Any, most_bytes: int = 0, scratch: Location | None = None) -> pa.RecordBatch:
    pickled = pickle.dumps(result)
    if scratch and len(pickled) > most_bytes:
        with (file := scratch / f"{uuid.uuid4().hex}.result").create() as stream:
            stream.write(pickled)
        pickled = pickle.dumps(Spilled(file))
    return pa.record_batch({"result": [pickled]})


def from_result(pickled: pa.Buffer) -> Any:
    result = pickle.loads(pickled)
    if not isinstance(result, Spilled):
        return result
    with result.file.open() as stream:
        pickled = stream.read_buffer()
    result.file.remove_file()
    return pickle.loads(pickled)
