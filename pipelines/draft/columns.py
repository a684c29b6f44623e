"""Gives each column of a sample a name and a first guess, which the user's roles then refine."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ...udfs.cleaning.cells import clean
from ...udfs.cleaning.rule import Rule, Spelling
from ...udfs.names import NameIndex, spelled_out
from ...udfs.reading.source import Rows
from ..ingest.inputs import reading
from ..ingest.spelling import find_spelling
from ..task.checks import RESERVED, RESERVED_BESIDE_KEY
from ..task.columns import Column
from ..task.load import validated
from .guess import Guess
from .sample import TableSample
from .types import guess_column


@dataclass
class DraftColumn:
    name: str
    header: str  # as the file spells it
    cells: pa.Array
    is_typed: pa.Array
    guess: Guess

    @property
    def rule(self) -> Rule:
        column = validated(Column, self.guess.settings, f"columns.{self.name}")
        return column.rule(self.header)

    def numbers(self, spelling: Spelling) -> np.ndarray:
        """Return the column's non-null values, cleaned by the current guess."""
        return clean(self.cells, self.rule, spelling, self.is_typed).values.drop_null().to_numpy()

    def entry(self, header: NameIndex) -> dict:
        """Return its entry in the task, with `from` unless its name finds only this header."""
        name_finds_header = header.find(self.name) == header.find(self.header)
        if name_finds_header and not header.has_twin(self.header):
            return dict(self.guess.settings)
        return self.guess.settings | {"from": self.header}


def draft_columns(
    sample: TableSample, label: int | None, key: Iterable[int]
) -> dict[int, DraftColumn]:
    """Return a draft of every column but the label, by position in the header."""
    columns, taken, key = {}, set(RESERVED), set(key)
    for position, (header, cells) in enumerate(zip(sample.names, sample.columns, strict=True)):
        # A separator at the end of each line makes a column with no name and no value.
        is_padding = header == f"column_{position + 1}" and cells.null_count == len(cells)
        if position != label and not is_padding:
            name = plain = spelled_out(header)
            reserved = RESERVED_BESIDE_KEY if position in key else ()
            while name in taken or name in reserved or _clashes_by_suffix(name, taken):
                name += "_own"
            taken.add(name)
            columns[position] = DraftColumn(
                name, header, cells, sample.is_typed[position], guess_column(plain, cells)
            )
    return columns


def sample_spelling(sample: TableSample, columns: dict[int, DraftColumn]) -> Spelling:
    rules = [(position, column.rule) for position, column in columns.items()]
    cells, is_typed = (dict(enumerate(part)) for part in (sample.columns, sample.is_typed))
    rows = Rows(len(sample.columns[0]), cells, raw=lambda _: [], is_typed=is_typed)
    with reading(sample.input):
        return find_spelling([rows], sample.layout, rules, sample.source)


def _clashes_by_suffix(name: str, names: set[str]) -> bool:
    """Return whether this name and one of `names` differ only by `_band` or `_special`."""
    added = {f"{name}_band", f"{name}_special", re.sub(r"_(band|special)$", "", name)}
    return not added.isdisjoint(names)
