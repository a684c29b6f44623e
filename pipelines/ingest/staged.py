"""Cleaned rows that wait, uncommitted, until their batch is accepted."""

import logging
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

import numpy as np
import pyarrow as pa

from ...udfs.cleaning.erased import ERASED
from ...udfs.cleaning.rows import Tally
from ...udfs.expressions.tree import Call
from ...udfs.location import Location
from ...udfs.reading.checksum import rows_checksum
from ...udfs.reading.tables import renumbered
from ...udfs.repeats import FILE_NUMBER, file_numbers
from ...udfs.splits import POSITION, Split
from ...udfs.staging import (
    InputSplit,
    Share,
    StagedShare,
    Staging,
    cleaned_schema,
    rejected_schema,
    stage,
)
from ...udfs.writing import DataFile, Destination
from ..engine.scan import Scan
from ..errors import InputError
from ..records.erasures import erased_people
from ..runs.run import Run
from ..warehouse.tables import RECORDS, REJECTS
from .files import counted_files, map_over_inputs, refuse_changed
from .opening import File
from .schemas import REJECTS_SCHEMA, records_schema
from .splitting import LEAST_SPLIT_BYTES, task_inputs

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
    files: Sequence[File]  # hashed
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

    def require_stated_rows(self) -> None:
        for file in self.files:
            stated, rows = file.plan.layout.stated_rows, self.rows_by_file[file.name]
            if stated not in (None, rows):
                raise InputError(
                    f"{file.name}: its transmittal line counts {stated:,} records, but it has "
                    f"{rows:,}, so nothing was stored. Check that the file is whole."
                )

    def refuse_if_above(self, limit: float) -> None:
        erased = sum(fault.rows for fault in self.faults if fault.reason == ERASED)
        if self.rejected - erased > limit * self.rows or self.rejected == self.rows:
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
    erased = erased_people(run.store, among=cleaned_schema(files[0].plan).names)
    settings = {"key": key, "is_masked": is_masked, "dated_by": dated_by, "erased": erased}
    files = [replace(file, plan=replace(file.plan, **settings)) for file in files]
    folder = run.engine.scratch / uuid.uuid4().hex
    if files[0].input.kind == "frame":  # its rows get their numbers later
        in_place_on = None
    if in_place_on:
        partition = {"batch_date": in_place_on, "ingest_id": run.id}
        records = run.destination(RECORDS, records_schema(run.task))
        rejects = run.destination(REJECTS, REJECTS_SCHEMA)
    else:
        partition, columns = {}, [name for name in computed.types if name not in POSITION.names]
        records = Destination(folder, computed.reader(columns).schema, run.id)
        rejects = Destination(folder, rejected_schema(files[0].plan), run.id)

    log.info("Cleaning %s", counted_files(files))
    staging = Staging(records, rejects, partition, computed.steps, folder)
    results, renumber = _run_tasks(run, files, staging)
    refuse_changed(file.input for file in files)
    numbering = partial(file_numbers, pa.array([file.name for file in files], pa.string()))

    def scan(written: list[DataFile], schema: pa.Schema) -> Scan:
        rows = Scan.of(run.engine, (Split(f.location, f.rows, partition) for f in written), schema)
        if renumber:
            rows = rows.with_columns(
                {"source_row": Call(renumber, (rows["source_row"],), pa.int64())}
            )
        return rows.with_columns({FILE_NUMBER: Call(numbering, (rows["source_file"],), pa.int64())})

    written = FilesInPlace(
        [file for result in results for file in result.records],
        [file for result in results for file in result.rejects],
    )
    tally, checksums = Tally(), {}
    for result in results:
        tally.add(result.tally)
        checksums |= result.checksums
    checksums |= {name: rows_checksum(summed) for name, summed in tally.summed_hashes.items()}
    if renumber:
        for fault, example in tally.examples.items():
            (row,) = renumber(pa.array([example.source_row])).to_pylist()
            tally.examples[fault] = example._replace(source_row=row)
    return Staged(
        [replace(file, checksum=file.checksum or checksums[file.name]) for file in files],
        scan(written.records, records.schema),
        scan(written.rejects, rejects.schema),
        [result.key_hashes for result in results if result.key_hashes],
        written if in_place_on else None,
        tally.rows,
        [
            Fault(reason, column, count, *tally.examples[column, reason])
            for (column, reason), count in tally.rejects.most_common()
        ],
        [Change(column, how, cells) for (column, how), cells in tally.changes.most_common()],
    )


def _run_tasks(
    run: Run, files: Sequence[File], staging: Staging
) -> tuple[list[StagedShare], Callable[[pa.Array], pa.Array] | None]:
    """Return the tasks' results and, for a DataFrame, what corrects the numbers of their rows."""
    if files[0].input.kind != "frame":
        shares = _shares(files, task_inputs(run.engine, files))
        is_here, size = [share.is_in_memory for share in shares], sum(f.size for f in files)
        return map_over_inputs(run, stage, shares, is_here, staging, size), None
    from ...udfs.frame_staging import stage_partition
    from .frames import map_partitions

    results = map_partitions(stage_partition, files[0], staging)
    rows = np.zeros(max(results) + 1, np.int64)
    rows[list(results)] = [result.tally.rows.total() for result in results.values()]
    return list(results.values()), partial(renumbered, np.cumsum(rows) - rows)


def _shares(files: Sequence[File], tasks: Sequence[Sequence[InputSplit]]) -> list[Share]:
    """A large file is hashed by a task of its own, which starts first, while others clean it."""
    unhashed = {f.name: f for f in files if not (f.checksum or f.input.is_known_by_rows)}
    shares = []
    for splits in tasks:
        names = dict.fromkeys(split.plan.source_file for split in splits)
        begun = [unhashed.pop(name) for name in names if name in unhashed]
        shares += [Share([], [file.unhashed]) for file in begun if file.size > LEAST_SPLIT_BYTES]
        shares.append(Share(splits, [f.unhashed for f in begun if f.size <= LEAST_SPLIT_BYTES]))
    return shares
