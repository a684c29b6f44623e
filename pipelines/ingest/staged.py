"""Cleaned rows that wait, uncommitted, until their batch is accepted."""

import logging
import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import pyarrow as pa

from ...udfs.cleaning.rows import Tally
from ...udfs.location import Location
from ...udfs.repeats import FILE_NUMBER
from ...udfs.splits import POSITION, Split
from ...udfs.staging import InputSplit, Staging, cleaned_schema, rejected_schema, stage
from ...udfs.writing import DataFile, Destination
from ..engine.scan import Scan
from ..errors import InputError
from ..runs.run import Run
from ..warehouse.tables import RECORDS, REJECTS
from .files import counted_files, map_over_files, refuse_changed
from .opening import File
from .schemas import REJECTS_SCHEMA, records_schema

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fault:
    """One kind of reject, with its first example."""

    reason: str
    column: str | None
    rows: int
    source_file: str
    source_row: int
    value: str | None

    def __str__(self) -> str:
        what = f"{self.column}: {self.reason}" if self.column else self.reason
        value = f', "{self.value[:60]}"' if self.value else ""
        return f"{self.rows:,} with {what} ({self.source_file} row {self.source_row:,}{value})"


@dataclass(frozen=True)
class Change:
    column: str
    change: str
    cells: int


@dataclass(frozen=True)
class FilesInPlace:
    """Staged files that lie in their tables' folders, and may need nothing but a commit."""

    records: list[DataFile]
    rejects: list[DataFile]


@dataclass(frozen=True)
class Staged:
    files: Sequence[File]
    records: Scan  # with `FILE_NUMBER`: a row's file's place in the order given, from 1
    rejects: Scan
    key_hashes: Sequence[Location]
    in_place: FilesInPlace | None
    rows_by_file: Counter[str]
    faults: list[Fault]
    changes: list[Change]
    repeats: Scan | None = None  # more rejects, which were taken out of `records`

    @property
    def rows(self) -> int:
        return self.rows_by_file.total()

    @property
    def rejected(self) -> int:
        return sum(fault.rows for fault in self.faults)

    def refuse_if_above(self, limit: float) -> None:
        if self.rejected > limit * self.rows or self.rejected == self.rows:
            commonest = sorted(self.faults, key=lambda fault: -fault.rows)[:5]
            raise InputError(
                f"{self.rejected:,} of {self.rows:,} rows cannot be read, over the limit of "
                f"{100 * limit:g}%, so nothing was stored. Correct the file or the task, or raise "
                "source.max_rejected." + "".join(f"\n  {fault}" for fault in commonest)
            )


def cleaned_rows(run: Run, files: Sequence[File]) -> Scan:
    """Return a scan with the cleaner's columns and no rows, on which to plan more columns."""
    return Scan.of(run.engine, [], cleaned_schema(files[0].plan))


def stage_files(
    run: Run,
    files: Sequence[File],
    computed: Scan | None = None,
    key: tuple[str, ...] = (),
    dated_by: str | None = None,
    in_place_on: date | None = None,
) -> Staged:
    """Clean every split of every file, and compute the columns that were planned on `cleaned_rows`.

    The rows go to scratch space or, with `in_place_on`, straight into that date's partitions.
    """
    is_masked, computed = bool(run.task.tokens), computed or cleaned_rows(run, files)
    plans = [replace(file.plan, key=key, is_masked=is_masked, dated_by=dated_by) for file in files]
    folder = run.engine.scratch / uuid.uuid4().hex
    if in_place_on:
        partition = {"batch_date": in_place_on, "ingest_id": run.id}
        records = run.destination(RECORDS, records_schema(run.task))
        rejects = run.destination(REJECTS, REJECTS_SCHEMA)
    else:
        partition, columns = {}, [name for name in computed.types if name not in POSITION.names]
        records = Destination(folder, computed.reader(columns).schema, run.id)
        rejects = Destination(folder, rejected_schema(plans[0]), run.id)

    log.info("Cleaning %s", counted_files(files))
    numbers = [number for number, file in enumerate(files) for _ in file.splits]
    inputs = [
        (file, InputSplit(plan, split))
        for file, plan in zip(files, plans, strict=True)
        for split in file.splits
    ]
    staging = Staging(records, rejects, partition, computed.steps, folder)
    results = map_over_files(run, stage, inputs, staging)
    refuse_changed(file.input for file in files)

    def scan(written: list[list[DataFile]], schema: pa.Schema) -> Scan:
        splits = (
            Split(file.location, file.rows, {**partition, FILE_NUMBER: number + 1})
            for number, of_split in zip(numbers, written, strict=True)
            for file in of_split
        )
        return Scan.of(run.engine, splits, schema.append(pa.field(FILE_NUMBER, pa.int64())))

    in_place = FilesInPlace(
        [file for result in results for file in result.records],
        [file for result in results for file in result.rejects],
    )
    return Staged(
        files,
        scan([result.records for result in results], records.schema),
        scan([result.rejects for result in results], rejects.schema),
        [result.key_hashes for result in results if result.key_hashes],
        in_place if in_place_on else None,
        *_added_up([(files[n], result.tally) for n, result in zip(numbers, results, strict=True)]),
    )


def _added_up(
    tallies: Sequence[tuple[File, Tally]],
) -> tuple[Counter[str], list[Fault], list[Change]]:
    rows, rejects, changes = Counter(), Counter(), Counter()
    examples: dict[tuple[str | None, str], tuple[str, int, str | None]] = {}
    for file, tally in tallies:
        rows[file.name] += tally.rows
        rejects += tally.rejects
        changes += tally.changes
        examples = {kind: (file.name, *at) for kind, at in tally.examples.items()} | examples
    faults = [
        Fault(reason, column, count, *examples[column, reason])
        for (column, reason), count in rejects.most_common()
    ]
    return rows, faults, [Change(column, how, n) for (column, how), n in changes.most_common()]
