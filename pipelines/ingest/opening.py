"""Opens an input on the driver: enough of it to know how it will be read, or why it cannot be."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

from ...udfs.cleaning.rows import Recipe
from ...udfs.cleaning.rule import Rule
from ...udfs.names import NameIndex
from ...udfs.reading.readers import read_rows
from ...udfs.reading.source import Layout, Piece
from ...udfs.reading.survey import Survey
from ..errors import InputError, nearest
from ..task.columns import Source
from ..warehouse.place import Place
from . import hmda
from .inputs import Input, reading
from .layout import find_layout, top_rows
from .spelling import find_spelling
from .workbooks import workbook_to_csv


@dataclass(frozen=True)
class Wanted:
    """A column to read, and the names that a file may give it."""

    rule: Rule
    names: tuple[str, ...]
    optional: bool = False
    default: str | None = None


@dataclass(frozen=True)
class File:
    input: Input
    recipe: Recipe
    unused: tuple[str, ...]
    absent: tuple[str, ...]
    survey: Survey | None = None

    @property
    def name(self) -> str:
        return self.recipe.source_file

    def named(self, name: str) -> File:
        return replace(self, recipe=replace(self.recipe, source_file=name))

    @property
    def sha256(self) -> str:
        return self.survey.sha256 if self.survey else ""


def laid_out(
    input: Input, source: Source, names: Sequence[str], scratch: Place
) -> tuple[Input, Layout]:
    """The input in a form that executors read, and how it holds its table."""
    with reading(input):
        if input.kind == "workbook":
            copy = (scratch / f"{uuid.uuid4().hex}.csv").location
            workbook_to_csv(input.location, source.sheet, names, copy)
            input = replace(input, location=copy, kind="delimited")
            source = source.model_copy(update={"separator": ",", "encoding": "utf-8"})
        format = input.kind if input.kind in ("parquet", "json_lines") else "delimited"
        layout = find_layout(input.location, format, source, names)
        if source.format == "hmda":
            top = top_rows(input.location, source) if format == "delimited" else []
            layout = hmda.recognise(layout, top)
    return input, layout


def open_file(
    input: Input, source: Source, columns: Sequence[Wanted], scratch: Place
) -> File | None:
    """Match a file's header to the wanted columns. None if it has a header and no rows."""
    input, layout = laid_out(input, source, [n for c in columns for n in c.names], scratch)
    header = (*layout.names, *(name for name in input.constants if name not in layout.names))
    index = NameIndex(header)
    found = [(column, index.find(*column.names)) for column in columns]
    used = {position for _, positions in found for position in positions}
    unused = tuple(name for position, name in enumerate(header) if position not in used)
    _check_header(input.name, found, header, unused)

    def cells_of(column: Wanted, positions: list[int]) -> int | str | None:
        if not positions:
            return column.default
        (position,) = positions
        return position if position < len(layout.names) else input.constants[header[position]]

    inputs = tuple((column.rule, cells_of(column, positions)) for column, positions in found)
    in_file = [(position, rule) for rule, position in inputs if isinstance(position, int)]
    with reading(input):
        blocks = read_rows(Piece(input.location), layout, [position for position, _ in in_file])
        if not (first := next((rows for rows in blocks if rows.count), None)):
            return None
        spelling = find_spelling(chain([first], blocks), layout, in_file, source)
    absent = tuple(column.rule.name for column, positions in found if not positions)
    return File(input, Recipe(layout, spelling, inputs, input.name), unused, absent)


def _check_header(
    file: str, found: list[tuple[Wanted, list[int]]], header: Sequence[str], unused: Sequence[str]
) -> None:
    if missing := [column.names[0] for column, at in found if not at and not column.optional]:
        others = f", as are {len(missing) - 1} more" if missing[1:] else ""
        advice = nearest(missing[0], unused) or "If it may be absent, mark it optional in the task."
        raise InputError(f'{file}: column "{missing[0]}" is missing{others}. {advice}')
    for column, positions in found:
        if len(positions) > 1:
            twins = " and ".join(f'"{header[at]}" (column {at + 1})' for at in positions[:2])
            raise InputError(f'{file}: both {twins} could be "{column.rule.name}". Rename one.')
