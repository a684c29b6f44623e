"""Cleans one piece of a file into Parquet, where it waits until the whole batch is accepted."""

import pickle
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any

import pyarrow as pa
from pyspark import TaskContext

from .cleaning.rows import REJECT_TEXTS, Recipe, RowSorter, Tally
from .cleaning.rule import ARROW_TYPES
from .key_hashes import save_key_hashes
from .reading.parquet import rows_of
from .reading.readers import read_rows
from .reading.source import Location, Piece, Rows, UnreadableFile
from .row_groups import RowGroups

ORIGIN = [("source_file", pa.string()), ("source_row", pa.int64())]


def attempt(call: tuple) -> Any:
    """Call `call[0]` with the rest. A bad file is an answer, which Spark must not retry."""
    try:
        return call[0](*call[1:])
    except UnreadableFile as problem:
        return problem


def stage(piece: Piece, recipe: Recipe, records: Location, rejects: Location) -> Tally:
    """Write a piece's records and rejects. Running it again overwrites both."""
    wanted = [*recipe.positions.values()]
    wanted += [0] if recipe.layout.format == "delimited" else []  # where a row of totals says so
    blocks = read_rows(piece, recipe.layout, wanted)
    return _write(blocks, RowSorter(recipe, piece.first_row), records, rejects)


def stage_partition(
    recipe: Recipe,
    parts: Mapping[int, tuple[int, Location, Location]],
    batches: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    """The same for a partition of a DataFrame. `parts` has each one's first row and two files."""
    context = TaskContext.get()
    assert context
    if part := parts.get(context.partitionId()):
        first_row, records, rejects = part
        wanted = sorted(set(recipe.positions.values()))
        blocks = (rows_of(batch, wanted) for batch in batches)
        tally = _write(blocks, RowSorter(recipe, first_row), records, rejects)
        yield pa.record_batch({"tally": [pickle.dumps(tally)]})


def _write(
    blocks: Iterable[Rows], sorter: RowSorter, records: Location, rejects: Location
) -> Tally:
    recipe = sorter.recipe
    types = {rule.name: ARROW_TYPES[rule.type] for rule, _ in recipe.inputs}
    dating = [("dated_by", types[recipe.dated_by])] if recipe.dated_by else []
    texts = [(name, pa.string()) for name in REJECT_TEXTS]
    with (
        closing(_writer(records, [*ORIGIN, *types.items()])) as good,
        closing(_writer(rejects, [*ORIGIN, *texts, *dating])) as bad,
    ):
        for rows in blocks:
            for file, columns in zip((good, bad), sorter.sort_out(rows), strict=True):
                name = pa.repeat(recipe.source_file, len(columns["source_row"]))
                file.add(columns | {"source_file": name})
    if recipe.key:
        save_key_hashes(records, recipe.key)
    return sorter.tally


def _writer(to: Location, fields: Iterable[tuple]) -> RowGroups:
    schema = pa.schema(fields)
    repetitive = [own.name for own in schema if own.type != pa.float64()]
    return RowGroups(to, schema, [name for name in repetitive if name != "source_row"])
