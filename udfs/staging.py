"""Cleans one piece of a file into Parquet, where it waits until the whole batch is accepted."""

from collections.abc import Iterable
from contextlib import closing
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from .cleaning.rows import REJECT_TEXTS, Recipe, Tally, sort_out
from .cleaning.rule import ARROW_TYPES
from .key_hashes import save_key_hashes
from .reading.readers import read_rows
from .reading.source import Location, Piece, UnreadableFile

ROW_GROUP_BYTES = 48 * 2**20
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
        closing(_Writer(records, [*ORIGIN, *types.items()], recipe.source_file)) as good,
        closing(_Writer(rejects, [*ORIGIN, *texts, *dating], recipe.source_file)) as bad,
    ):
        for rows in read_rows(piece, recipe.layout, wanted):
            kept, refused = sort_out(rows, piece.first_row + tally.rows, recipe, tally)
            good.add(kept)
            bad.add(refused)
            tally.rows += rows.count
    if recipe.key:
        save_key_hashes(records, recipe.key)
    return tally


class _Writer:
    """Gathers blocks into row groups. The file is fit to become part of a table as it is."""

    def __init__(self, to: Location, fields: Iterable[tuple], source_file: str) -> None:
        self.schema, self.source_file, self.waiting = pa.schema(fields), source_file, []
        repetitive: Any = [field.name for field in self.schema if field.type != pa.float64()]
        repetitive.remove("source_row")
        self.file = parquet.ParquetWriter(
            to.path, self.schema, to.filesystem, use_dictionary=repetitive, write_statistics=False
        )

    def add(self, columns: dict) -> None:
        if rows := len(columns["source_row"]):
            named = {"source_file": pa.repeat(self.source_file, rows), **columns}
            self.waiting.append(pa.table(named, self.schema))
        if sum(block.nbytes for block in self.waiting) >= ROW_GROUP_BYTES:
            self._flush()

    def close(self) -> None:
        self._flush()
        self.file.close()

    def _flush(self) -> None:
        if self.waiting:
            self.file.write_table(pa.concat_tables(self.waiting))
            self.waiting = []
