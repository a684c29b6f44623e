"""The draft's columns: a name and a guess for each, changed by the roles that the user gave."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa

from ...udfs.cleaning.rule import Rule, Spelling
from ...udfs.names import NameIndex, snake_case
from ...udfs.reading.source import Rows
from ..ingest.inputs import reading
from ..ingest.spelling import find_spelling
from ..task.checks import RESERVED, RESERVED_BESIDE_KEY
from .sample import TableSample
from .types import Guess, guess_column


@dataclass
class DraftColumn:
    name: str
    header: str  # as the file spells it
    cells: pa.Array
    guess: Guess

    def entry(self, header: NameIndex) -> dict:
        is_found = header.find(self.name) == header.find(self.header)
        return self.guess.settings | ({} if is_found else {"from": self.header})


def draft_columns(sample: TableSample, label: int, key: Iterable[int]) -> dict[int, DraftColumn]:
    """By position in the header, leaving out the label."""
    columns, taken, key = {}, set(RESERVED), set(key)
    for position, (header, cells) in enumerate(zip(sample.names, sample.columns, strict=True)):
        if position != label:
            name = plain = snake_case(header)
            reserved = RESERVED_BESIDE_KEY if position in key else ()
            while name in taken or name in reserved or _is_band_of(name, taken):
                name += "_own"
            taken.add(name)
            columns[position] = DraftColumn(name, header, cells, guess_column(plain, cells))
    return columns


def sample_spelling(sample: TableSample, columns: dict[int, DraftColumn]) -> Spelling:
    rules = [
        (position, Rule(column.header, column.guess.type, unit=column.guess.settings.get("unit")))
        for position, column in columns.items()
    ]
    rows = Rows(len(sample.columns[0]), dict(enumerate(sample.columns)), raw=lambda _: [])
    with reading(sample.input):
        return find_spelling([rows], sample.layout, rules, sample.source)


def _is_band_of(name: str, names: set[str]) -> bool:
    """Whether one of two names is the other's with `_band`, which banding would also write."""
    return re.sub(r"_band$", "", name) in names or f"{name}_band" in names
