"""Cleans one split of an input into Parquet, where it waits until the whole batch is accepted."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from .cleaning.rows import REJECT_TEXTS, CleaningPlan, RowSorter, Tally
from .cleaning.rule import ARROW_TYPES
from .errors import DataError, UnreadableFile
from .expressions.hashing import xxhash64
from .key_hashes import save_key_hashes
from .location import Location
from .reading.parquet import rows_of
from .reading.readers import read_rows
from .reading.source import FileSplit, Layout, Rows
from .reading.survey import Survey, survey
from .scans import Step
from .splits import Split
from .writing import DataFile, Destination, PartitionWriter

ORIGIN = {"source_file": pa.string(), "source_row": pa.int64()}


class TableSplit(NamedTuple):
    """One file of a Delta table that is given as input."""

    split: Split
    schema: pa.Schema
    first_row: int


class InputSplit(NamedTuple):
    plan: CleaningPlan
    source: FileSplit | TableSplit


@dataclass(frozen=True)
class Staging:
    """What becomes of the cleaned rows."""

    records: Destination
    rejects: Destination
    partition: Mapping[str, object]
    steps: tuple[Step, ...]  # that compute more columns of the records
    key_hashes: Location  # a folder


class StagedSplit(NamedTuple):
    tally: Tally
    records: list[DataFile]
    rejects: list[DataFile]
    key_hashes: Location | None


def survey_file(split_bytes: int, file: tuple[str, Location, Layout]) -> Survey:
    name, location, layout = file
    try:
        return survey(location, layout, split_bytes)
    except UnreadableFile as problem:
        raise DataError(f"{name} {problem}") from None


def cleaned_schema(plan: CleaningPlan) -> pa.Schema:
    return pa.schema(ORIGIN | {rule.name: ARROW_TYPES[rule.type] for rule, _ in plan.inputs})


def rejected_schema(plan: CleaningPlan) -> pa.Schema:
    dating = {"dated_by": cleaned_schema(plan).field(plan.dated_by).type} if plan.dated_by else {}
    return pa.schema(ORIGIN | dict.fromkeys(REJECT_TEXTS, pa.string()) | dating)


def stage(staging: Staging, input: InputSplit) -> StagedSplit:
    """Write a split's records and rejects."""
    plan, hashes = input.plan, []
    sorter, schemas = (
        RowSorter(plan, input.source.first_row),
        (cleaned_schema(plan), rejected_schema(plan)),
    )
    good = PartitionWriter(staging.records, staging.partition)
    bad = PartitionWriter(staging.rejects, staging.partition)
    for rows in _read_blocks(input):
        records, rejects = (
            _as_batch(columns, schema, plan.source_file)
            for columns, schema in zip(sorter.sort_out(rows), schemas, strict=True)
        )
        for step in staging.steps:
            records = step.apply(records)
        good.add(records)
        bad.add(rejects)
        if plan.key:
            hashes.append(xxhash64(*(records[name] for name in plan.key)))
    saved = save_key_hashes(hashes, staging.key_hashes) if plan.key else None
    return StagedSplit(sorter.tally, good.finish(), bad.finish(), saved)


def _read_blocks(input: InputSplit) -> Iterator[Rows]:
    plan, source = input
    positions = sorted(set(plan.positions.values()))
    if isinstance(source, TableSplit):
        schema = pa.schema(source.schema.field(position) for position in positions)
        for batch in source.split.read_batches(schema):
            yield rows_of(batch.select(schema.names), positions)
        return
    if plan.layout.format == "delimited":
        positions.append(0)  # where a row of totals says so
    try:
        yield from read_rows(source, plan.layout, positions)
    except UnreadableFile as problem:
        raise DataError(f"{plan.source_file} {problem}") from None


def _as_batch(columns: dict, schema: pa.Schema, source_file: str) -> pa.RecordBatch:
    name = pa.repeat(source_file, len(columns["source_row"]))
    return pa.record_batch(columns | {"source_file": name}, schema)
