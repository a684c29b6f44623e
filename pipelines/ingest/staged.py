"""Cleaned rows that wait in scratch space until their batch is accepted."""

import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from ...udfs.cleaning.rows import REJECT_TEXTS, Tally
from ...udfs.location import Location
from ...udfs.staging import stage
from ..errors import InputError
from ..runs.run import Run
from ..task.columns import SPARK_TYPES
from ..warehouse.paths import spark_path
from .delta_source import stage_table
from .files import counted_files, on_executors, parquet_files, refuse_changed
from .opening import File

_ORIGIN = ["source_file string", "source_row bigint"]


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
class Staged:
    files: Sequence[File]
    parts: Sequence[Location]  # the Parquet files behind `records`
    reject_parts: Sequence[Location]
    records: DataFrame
    rejects: DataFrame
    rows_by_file: Counter[str]
    faults: list[Fault]
    changes: list[Change]
    is_as_written: bool = True  # whether the parts still hold just what the frames do

    @property
    def rows(self) -> int:
        return self.rows_by_file.total()

    @property
    def rejected(self) -> int:
        return sum(fault.rows for fault in self.faults)

    @property
    def file_number(self) -> Column:
        """A staged row's file's place in the order given, from 1."""
        return F.array_position(F.lit([file.name for file in self.files]), F.col("source_file"))

    def refuse_if_above(self, limit: float) -> None:
        if self.rejected > limit * self.rows or self.rejected == self.rows:
            commonest = sorted(self.faults, key=lambda fault: -fault.rows)[:5]
            raise InputError(
                f"{self.rejected:,} of {self.rows:,} rows cannot be read, over the limit of "
                f"{100 * limit:g}%, so nothing was stored. Correct the file or the task, or raise "
                "source.max_rejected." + "".join(f"\n  {fault}" for fault in commonest)
            )


def stage_files(
    run: Run, files: Sequence[File], key: tuple[str, ...] = (), dated_by: str | None = None
) -> Staged:
    """Clean every split of every file on the executors."""
    records, rejects = (run.scratch / uuid.uuid4().hex for _ in range(2))
    records.make_folder()
    rejects.make_folder()
    calls: list[tuple[File, tuple]] = []
    tallies: list[tuple[File, Tally]] = []
    for number, file in enumerate(files):
        plan = replace(file.plan, key=key, is_masked=bool(run.task.tokens), dated_by=dated_by)
        if file.rows:
            of_table = stage_table(file.rows, plan, records, rejects, f"{number:06}")
            tallies += [(file, tally) for tally in of_table]
        for at, split in enumerate(file.survey.splits if file.survey else ()):
            part = f"{number:06}-{at:06}.parquet"
            calls.append((file, (split, plan, (records / part), (rejects / part))))
    of_pieces = on_executors(run, stage, calls, f"Cleaning {counted_files(files)}")
    tallies += zip((file for file, _ in calls), of_pieces, strict=True)
    refuse_changed(file.input for file in files)
    types = {rule.name: SPARK_TYPES[rule.type] for rule, _ in files[0].plan.inputs}
    record_schema = [*_ORIGIN, *(f"`{name}` {type}" for name, type in types.items())]
    reject_schema = [*_ORIGIN, *(f"{name} string" for name in REJECT_TEXTS)]
    reject_schema += [f"dated_by {types[dated_by]}"] if dated_by else []
    return Staged(
        files,
        parquet_files(records),
        parquet_files(rejects),
        run.spark.read.schema(", ".join(record_schema)).parquet(spark_path(records)),
        run.spark.read.schema(", ".join(reject_schema)).parquet(spark_path(rejects)),
        *_added_up(tallies),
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
