"""Cleans one split of a file into Parquet, where it waits until the whole batch is accepted."""

import pickle
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any

import pyarrow as pa
from pyspark import TaskContext

from .cleaning.rows import REJECT_TEXTS, CleaningPlan, RowSorter, Tally
from .cleaning.rule import ARROW_TYPES
from .errors import UnreadableFile
from .key_hashes import save_key_hashes
from .location import Location
from .reading.parquet import rows_of
from .reading.readers import read_rows
from .reading.source import FileSplit, Rows
from .row_groups import RowGroups

ORIGIN = [("source_file", pa.string()), ("source_row", pa.int64())]


def attempt(call: tuple) -> Any:
    """Call `call[0]` with the rest. A bad file is an answer, which Spark must not retry."""
    try:
        return call[0](*call[1:])
    except UnreadableFile as problem:
        return problem


def stage(split: FileSplit, plan: CleaningPlan, records: Location, rejects: Location) -> Tally:
    """Write a split's records and rejects. Running it again overwrites both."""
    wanted = [*plan.positions.values()]
    wanted += [0] if plan.layout.format == "delimited" else []  # where a row of totals says so
    blocks = read_rows(split, plan.layout, wanted)
    return _write(blocks, RowSorter(plan, split.first_row), records, rejects)


def stage_partition(
    plan: CleaningPlan,
    parts: Mapping[int, tuple[int, Location, Location]],
    batches: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    """The same for a partition of a DataFrame. `parts` has each one's first row and two files."""
    context = TaskContext.get()
    assert context
    if part := parts.get(context.partitionId()):
        first_row, records, rejects = part
        wanted = sorted(set(plan.positions.values()))
        blocks = (rows_of(batch, wanted) for batch in batches)
        tally = _write(blocks, RowSorter(plan, first_row), records, rejects)
        yield pa.record_batch({"tally": [pickle.dumps(tally)]})


def _write(
    blocks: Iterable[Rows], sorter: RowSorter, records: Location, rejects: Location
) -> Tally:
    plan = sorter.plan
    types = {rule.name: ARROW_TYPES[rule.type] for rule, _ in plan.inputs}
    dating = [("dated_by", types[plan.dated_by])] if plan.dated_by else []
    texts = [(name, pa.string()) for name in REJECT_TEXTS]
    with (
        closing(_writer(records, [*ORIGIN, *types.items()])) as good,
        closing(_writer(rejects, [*ORIGIN, *texts, *dating])) as bad,
    ):
        for rows in blocks:
            for file, columns in zip((good, bad), sorter.sort_out(rows), strict=True):
                name = pa.repeat(plan.source_file, len(columns["source_row"]))
                file.add(columns | {"source_file": name})
    if plan.key:
        save_key_hashes(records, plan.key)
    return sorter.tally


def _writer(to: Location, fields: Iterable[tuple]) -> RowGroups:
    schema = pa.schema(fields)
    repetitive = [own.name for own in schema if own.type != pa.float64()]
    return RowGroups(to, schema, [name for name in repetitive if name != "source_row"])
