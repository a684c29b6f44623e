"""Cleans one piece of a file into Parquet, where it waits until the whole batch is accepted."""

from collections.abc import Iterable
from contextlib import closing
from typing import Any

import pyarrow as pa

from .cleaning.rows import REJECT_TEXTS, Recipe, Tally, sort_out
from .cleaning.rule import ARROW_TYPES
from .key_hashes import save_key_hashes
from .reading.readers import read_rows
from .reading.source import Location, Piece, UnreadableFile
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
    tally = Tally()
    wanted = [source for _, source in recipe.inputs if isinstance(source, int)]
    wanted += [0] if recipe.layout.format == "delimited" else []  # where a row of totals says so
    types = {rule.name: ARROW_TYPES[rule.type] for rule, _ in recipe.inputs}
    dating = [("dated_by", types[recipe.dated_by])] if recipe.dated_by else []
    texts = [(name, pa.string()) for name in REJECT_TEXTS]
    with (
        closing(_writer(records, [*ORIGIN, *types.items()])) as good,
        closing(_writer(rejects, [*ORIGIN, *texts, *dating])) as bad,
    ):
        for rows in read_rows(piece, recipe.layout, wanted):
            sorted_out = sort_out(rows, piece.first_row + tally.rows, recipe, tally)
            for file, columns in zip((good, bad), sorted_out, strict=True):
                name = pa.repeat(recipe.source_file, len(columns["source_row"]))
                file.add(columns | {"source_file": name})
            tally.rows += rows.count
    if recipe.key:
        save_key_hashes(records, recipe.key)
    return tally


def _writer(to: Location, fields: Iterable[tuple]) -> RowGroups:
    schema = pa.schema(fields)
    repetitive = [own.name for own in schema if own.type != pa.float64()]
    return RowGroups(to, schema, [name for name in repetitive if name != "source_row"])
