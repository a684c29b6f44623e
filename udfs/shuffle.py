"""The two halves of a shuffle through scratch space, which brings rows with one key together."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from .expressions.hashing import xxhash64
from .location import Location
from .scans import Reader
from .splits import SPLIT, Split, read_arrow_batches

type BatchOfFile = tuple[Location, int]


@dataclass(frozen=True)
class Shuffle:
    """Calls `function(shared, *tables)` on each bucket, with a table from each of its readers."""

    function: Callable[..., Any]
    shared: Any
    readers: Sequence[Reader]
    key: Sequence[str]
    buckets: int
    folder: Location
    annotates: bool  # whether the function returns columns for the first reader's rows
    is_wanted: np.ndarray | None = None  # by a key's hash, modulo its length; None keeps all keys


class Source(NamedTuple):
    reader: int
    split: Split


def scatter(shuffle: Shuffle, source: Source) -> dict[int, BatchOfFile]:
    """Write a split's rows by bucket."""
    rows = shuffle.readers[source.reader].read_table(source.split)
    hashes = _hashes(shuffle, rows)
    if shuffle.is_wanted is not None:
        is_kept = shuffle.is_wanted[hashes % len(shuffle.is_wanted)]
        rows, hashes = rows.filter(pa.array(is_kept)), hashes[is_kept]
    return write_parts(rows, hashes % shuffle.buckets, shuffle.folder)


def key_hashes(shuffle: Shuffle, split: Split) -> np.ndarray:
    """Hash the keys of a split of the first reader."""
    return _hashes(shuffle, shuffle.readers[0].read_table(split))


def _hashes(shuffle: Shuffle, rows: pa.Table) -> np.ndarray:
    return xxhash64(*(rows[name] for name in shuffle.key)).to_numpy()


def gather(shuffle: Shuffle, parts: Sequence[Sequence[BatchOfFile]]) -> Any:
    """Call the function on one bucket, given its parts from each reader."""
    pairs = zip(shuffle.readers, parts, strict=True)
    tables = [pa.Table.from_batches(read_arrow_batches(b), reader.schema) for reader, b in pairs]
    return _call(shuffle, tables)


def gather_all(shuffle: Shuffle, splits: Sequence[Sequence[Split]]) -> Any:
    """Call the function on rows that are few enough to need no shuffle."""
    pairs = zip(shuffle.readers, splits, strict=True)
    return _call(shuffle, [reader.read_table(*of_reader) for reader, of_reader in pairs])


def write_by_split(rows: pa.Table, folder: Location) -> dict[int, BatchOfFile]:
    """Write annotations so that each split's task can read its own."""
    return write_parts(rows, rows[SPLIT].to_numpy(), folder)


def write_parts(rows: pa.Table, part: np.ndarray, folder: Location) -> dict[int, BatchOfFile]:
    """Write one Arrow file, with a batch for each distinct number in `part`."""
    if not len(rows):
        return {}
    file, sizes = folder / f"{uuid.uuid4().hex}.arrow", np.bincount(part)
    numbers = np.flatnonzero(sizes)
    # NumPy sorts short integers by their digits, in linear time.
    order = np.argsort(part.astype(np.min_scalar_type(len(sizes))), kind="stable")
    rows = rows.take(order)
    with file.create() as stream, pa.ipc.new_file(stream, rows.schema) as writer:
        for stop, size in zip(np.cumsum(sizes)[numbers], sizes[numbers], strict=True):
            writer.write_batch(rows.slice(stop - size, size).combine_chunks().to_batches()[0])
    return {int(number): (file, at) for at, number in enumerate(numbers)}


def _call(shuffle: Shuffle, tables: list[pa.Table]) -> Any:
    if not shuffle.annotates:
        return shuffle.function(shuffle.shared, *tables)
    if not len(tables[0]):
        return {}
    return write_by_split(shuffle.function(shuffle.shared, *tables), shuffle.folder)
