"""Cleans splits of the input into Parquet, where they wait until the whole batch is accepted."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from .cleaning.rows import REJECT_TEXTS, CleaningPlan, Origin, RowSorter, Tally
from .cleaning.rule import ARROW_TYPES
from .cleaning.totals import may_hold_totals
from .errors import DataError, UnreadableFile
from .expressions.hashing import xxhash64
from .key_hashes import save_key_hashes
from .location import BLOCK_BYTES, Location
from .reading import delimited
from .reading.checksum import Checksum, checksum
from .reading.parquet import rows_of
from .reading.readers import read_rows
from .reading.row_ends import BLANK, joined
from .reading.source import FileSplit, Layout, Rows
from .reading.tables import FramePartition, TableSplit, content_hash
from .scans import Step, apply_steps
from .writing import DataFile, Destination, PartitionWriter

ORIGIN = {"source_file": pa.string(), "source_row": pa.int64()}


class InputSplit(NamedTuple):
    plan: CleaningPlan
    source: FileSplit | TableSplit | FramePartition
    size: int = 0  # in bytes, about
    is_hashed_by_rows: bool = False

    @property
    def is_in_memory(self) -> bool:
        return isinstance(self.source, FileSplit) and self.source.location.content is not None


class Unhashed(NamedTuple):
    name: str
    location: Location
    layout: Layout


class Share(NamedTuple):
    """One task's work. It hashes the small files that it cleans, or else one large file."""

    splits: Sequence[InputSplit]
    unhashed: Sequence[Unhashed] = ()

    @property
    def is_in_memory(self) -> bool:
        is_hashed_here = any(file.location.content is not None for file in self.unhashed)
        return is_hashed_here or any(split.is_in_memory for split in self.splits)


@dataclass(frozen=True)
class Staging:
    """What becomes of the cleaned rows."""

    records: Destination
    rejects: Destination
    partition: Mapping[str, object]
    steps: tuple[Step, ...]  # that compute more columns of the records
    key_hashes: Location  # a folder


class StagedShare(NamedTuple):
    tally: Tally
    records: list[DataFile]
    rejects: list[DataFile]
    key_hashes: Location | None
    checksums: dict[str, Checksum]


def hash_file(_: None, file: Unhashed) -> Checksum:
    with _naming(file.name):
        return checksum(file.location, file.layout)


def hash_rows(_: None, input: InputSplit) -> int:
    with _naming(input.plan.source_file):
        return sum(
            content_hash(rows, input.plan.positions.values()) for rows in _read_blocks(input)
        )


def count_rows(name: str, split: TableSplit) -> int:
    with _naming(name):
        return sum(map(len, split.read_batches([0])))


def cleaned_schema(plan: CleaningPlan) -> pa.Schema:
    return pa.schema(ORIGIN | {rule.name: ARROW_TYPES[rule.type] for rule, _ in plan.inputs})


def rejected_schema(plan: CleaningPlan) -> pa.Schema:
    dating = {"dated_by": cleaned_schema(plan).field(plan.dated_by).type} if plan.dated_by else {}
    return pa.schema(ORIGIN | dict.fromkeys(REJECT_TEXTS, pa.string()) | dating)


def stage(staging: Staging, share: Share) -> StagedShare:
    """Write the records and the rejects of some splits."""
    checksums = {file.name: hash_file(None, file) for file in share.unhashed}
    tally, hashes = Tally(), []
    good = PartitionWriter(staging.records, staging.partition)
    bad = PartitionWriter(staging.rejects, staging.partition)
    for alike in _alike(share.splits):
        plan = alike[0].plan
        schemas = cleaned_schema(plan), rejected_schema(plan)
        for columns in _cleaned_together(alike, tally) or _cleaned_in_turn(alike, tally):
            records, rejects = (
                pa.record_batch(part, schema=schema)
                for part, schema in zip(columns, schemas, strict=True)
            )
            records = apply_steps(staging.steps, records)
            good.add(records)
            bad.add(rejects)
            if plan.key:
                hashes.append(xxhash64(*(records[name] for name in plan.key)))
    saved = save_key_hashes(hashes, staging.key_hashes) if hashes else None
    return StagedShare(tally, good.finish(), bad.finish(), saved, checksums)


def _alike(splits: Sequence[InputSplit]) -> Iterator[list[InputSplit]]:
    """Yield runs of splits that are cleaned in the same way, and that fit in one block."""
    run, size = [], 0
    for split in splits:
        size += split.size
        if run and (
            size > BLOCK_BYTES
            or replace(split.plan, source_file=run[0].plan.source_file) != run[0].plan
        ):
            yield run
            run, size = [], split.size
        run.append(split)
    if run:
        yield run


def _cleaned_together(splits: Sequence[InputSplit], tally: Tally) -> list[tuple[dict, dict]]:
    """Clean small text files as one block, or return nothing if each needs a look of its own."""
    plan, blocks, origins = splits[0].plan, [], []
    if len(splits) == 1 or plan.layout.format != "delimited":
        return []
    try:
        for split in splits:
            assert isinstance(split.source, FileSplit)
            of_file = list(delimited.read_blocks(split.source, plan.layout))
            count = sum(int(np.count_nonzero(block.widths != BLANK)) for block in of_file)
            blocks += of_file
            origins.append(Origin(split.plan.source_file, split.source.first_row, count))
        rows = delimited.parse_block(joined(blocks), plan.layout, _positions(plan), plan.numbers)
        if may_hold_totals(rows.cells[0]):  # which are told by their own file's sums
            return []
        sorter = RowSorter(plan)
        cleaned = sorter.sort_out(rows, origins)
    except UnreadableFile:
        return []
    tally.add(sorter.tally)
    return [cleaned]


def _cleaned_in_turn(splits: Sequence[InputSplit], tally: Tally) -> Iterator[tuple[dict, dict]]:
    for split in splits:
        name, row, sorter = split.plan.source_file, split.source.first_row, RowSorter(split.plan)
        with _naming(name):
            for rows in _read_blocks(split):
                yield sorter.sort_out(rows, [Origin(name, row, rows.count)])
                row += rows.count
                if split.is_hashed_by_rows:
                    tally.summed_hashes[name] += content_hash(rows, split.plan.positions.values())
        tally.add(sorter.tally)


def _read_blocks(input: InputSplit) -> Iterator[Rows]:
    plan, source, positions = input.plan, input.source, _positions(input.plan)
    if isinstance(source, FileSplit):
        yield from read_rows(source, plan.layout, positions, plan.numbers)
        return
    for batch in source.read_batches(positions):
        yield rows_of(batch, positions)


def _positions(plan: CleaningPlan) -> list[int]:
    """List the columns to read. In a text file, the first is where a row of totals says so."""
    first = [0] if plan.layout.format == "delimited" else []
    return sorted({*first, *plan.positions.values()})


@contextmanager
def _naming(file: str) -> Iterator[None]:
    try:
        yield
    except UnreadableFile as problem:
        raise DataError(f"{file} {problem}") from None
