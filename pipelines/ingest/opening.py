"""Opens an input on the driver: enough of it to know how it will be read, or why it cannot be."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from ...udfs.cleaning.rows import CleaningPlan
from ...udfs.reading.readers import read_rows
from ...udfs.reading.source import FileSplit, Layout
from ...udfs.reading.survey import Survey
from ...udfs.staging import TableSplit
from ..task.columns import Source
from . import hmda
from .headers import InputColumn, match_header
from .inputs import Input, reading
from .layout import find_layout, top_rows
from .spelling import find_spelling
from .workbooks import workbook_as_csv

FIRST_ROWS = 5


@dataclass(frozen=True)
class File:
    input: Input
    plan: CleaningPlan
    unused: tuple[str, ...]
    absent: tuple[str, ...]
    first_rows: tuple[str, ...] = field(repr=False)
    survey: Survey | None = None
    table_splits: tuple[TableSplit, ...] = ()  # of a Delta table, in place of its survey's

    @property
    def name(self) -> str:
        return self.plan.source_file

    @property
    def splits(self) -> tuple[FileSplit | TableSplit, ...]:
        return self.table_splits or (self.survey.splits if self.survey else ())

    @property
    def size(self) -> int:
        """In bytes. A Delta table's is a guess."""
        if self.table_splits:
            return sum(8 * len(part.schema) * part.split.rows for part in self.table_splits)
        return self.input.location.size

    def named(self, name: str) -> File:
        return replace(self, plan=replace(self.plan, source_file=name))

    @property
    def sha256(self) -> str:
        return self.survey.sha256 if self.survey else ""


def laid_out(input: Input, source: Source, names: Sequence[str]) -> tuple[Input, Layout]:
    """Return the input in a form that the readers take, and how it holds its table."""
    with reading(input):
        is_sheet, shows_percent = input.kind == "workbook", True
        if is_sheet:
            copy, shows_percent = workbook_as_csv(input.location, source.sheet, names)
            input = replace(input, location=copy, kind="delimited")
            source = source.model_copy(update={"separator": ",", "encoding": "utf-8"})
        format = input.kind if input.kind in ("parquet", "json_lines") else "delimited"
        layout = find_layout(input.location, format, source, names)
        if source.format == "hmda":
            top = top_rows(input.location, source) if format == "delimited" else []
            layout = hmda.recognise(layout, top)
    return input, replace(layout, is_sheet=is_sheet, shows_percent=shows_percent)


def open_file(input: Input, source: Source, columns: Sequence[InputColumn]) -> File | None:
    """Match a file's header to the columns. Return None if it has a header and no rows."""
    input, layout = laid_out(input, source, [name for column in columns for name in column.names])
    header = (*layout.names, *(name for name in input.constants if name not in layout.names))
    matched = list(zip(columns, match_header(input.name, header, columns), strict=True))

    def cells_of(column: InputColumn, position: int | None) -> int | str | None:
        if position is None:
            return column.default
        return position if position < len(layout.names) else input.constants[header[position]]

    inputs = tuple((column.rule, cells_of(column, position)) for column, position in matched)
    in_file = [(position, rule) for rule, position in inputs if isinstance(position, int)]
    with reading(input):
        blocks = read_rows(FileSplit(input.location), layout, [position for position, _ in in_file])
        if not (first := next((rows for rows in blocks if rows.count), None)):
            return None
        spelling = find_spelling(chain([first], blocks), layout, in_file, source)
    used = {position for _, position in matched}
    return File(
        input,
        CleaningPlan(layout, spelling, inputs, input.name, is_hmda=source.format == "hmda"),
        unused=tuple(name for position, name in enumerate(header) if position not in used),
        absent=tuple(column.rule.name for column, position in matched if position is None),
        first_rows=tuple(first.raw(np.arange(min(first.count, FIRST_ROWS)))),
    )
