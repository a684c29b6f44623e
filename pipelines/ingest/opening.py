"""Opens an input on the driver: enough of it to know how it will be read, or why it cannot be."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from ...udfs.cleaning.rows import CleaningPlan
from ...udfs.cleaning.rule import Spelling
from ...udfs.reading.checksum import Checksum
from ...udfs.reading.readers import read_rows
from ...udfs.reading.row_ends import blocks
from ...udfs.reading.source import FileSplit, Layout
from ...udfs.reading.tables import TableSplit
from ...udfs.reading.text import read_head
from ...udfs.staging import Unhashed
from ..task.columns import Source
from . import hmda
from .headers import InputColumn, match_header
from .inputs import Input, reading
from .layout import TOP_ROWS, find_layout, top_rows
from .spelling import find_spelling
from .workbooks import workbook_as_csv

FIRST_ROWS = 5
HEAD_CELLS = 2_000_000  # of a table, in which the spelling of its text columns is looked for
USUAL_PACKING = 5
LIKENESS_BYTES = 2**18


@dataclass(frozen=True)
class File:
    input: Input
    plan: CleaningPlan
    unused: tuple[str, ...]
    absent: tuple[str, ...]
    header: bytes = field(repr=False)  # all that stands before a text's first row
    first_rows: tuple[str, ...] = field(default=(), repr=False)
    checksum: Checksum | None = None  # once it has been hashed
    table_splits: tuple[TableSplit, ...] = ()  # if it is a Delta table, as are the next two
    table_version: int | None = None
    data_files: dict[str, int] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.plan.source_file

    @property
    def size(self) -> int:
        """In bytes. That of a Delta table, or of a packed file once unpacked, is a guess."""
        if self.table_splits:
            return sum(part.size for part in self.table_splits)
        location, listed = self.input.location, self.input.file_info
        size = listed.size if listed and location.content is None else location.size
        return size * USUAL_PACKING if location.is_packed else size

    @property
    def unhashed(self) -> Unhashed:
        return Unhashed(self.name, self.input.location, self.plan.layout)

    def named(self, name: str) -> File:
        return replace(self, plan=replace(self.plan, source_file=name))

    @property
    def sha256(self) -> str:
        assert self.checksum
        return self.checksum.sha256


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
        elif source.format == "hmda_lender" and format == "delimited":
            layout, year = hmda.as_filed(top_rows(input.location, source), source.encoding)
            input = replace(input, constants=input.constants | {"activity_year": year})
    return input, replace(layout, is_sheet=is_sheet, shows_percent=shows_percent)


def open_file(
    input: Input, source: Source, columns: Sequence[InputColumn], like: File | None = None
) -> File | None:
    """Match a file's header to the columns. Return None if it has a header and no rows.

    Working out the header costs more than cleaning a small file, so one that is `like` another
    takes that one's.
    """
    if like and _is_laid_out_like(input, like):
        return _with_first_rows(replace(like, input=input).named(input.name), source)
    input, layout = laid_out(input, source, [name for column in columns for name in column.names])
    header = (*layout.names, *(name for name in input.constants if name not in layout.names))
    matched = list(zip(columns, match_header(input.name, header, columns), strict=True))

    def cells_of(column: InputColumn, position: int | None) -> int | str | None:
        if position is None:
            return column.default
        return position if position < len(layout.names) else input.constants[header[position]]

    inputs = tuple((column.rule, cells_of(column, position)) for column, position in matched)
    used = {position for _, position in matched}
    file = File(
        input,
        CleaningPlan(layout, Spelling(), inputs, input.name, is_hmda=source.format == "hmda"),
        unused=tuple(name for position, name in enumerate(header) if position not in used),
        absent=tuple(column.rule.name for column, position in matched if position is None),
        header=read_head(input.location, layout.encoding, layout.data_start),
    )
    return _with_first_rows(file, source)


def _is_laid_out_like(input: Input, other: File) -> bool:
    """Tell whether a text starts as the other's does, and goes on with rows of that width."""
    layout = other.plan.layout
    if input.kind != "delimited" or layout.format != "delimited" or layout.is_sheet:
        return False
    has_header = bool(other.header.removeprefix(codecs.BOM_UTF8))
    if input.constants != other.input.constants or layout.padding or not has_header:
        return False
    with reading(input):
        head = read_head(input.location, layout.encoding, layout.data_start + LIKENESS_BYTES)
        if not head.startswith(other.header):
            return False
        block = next(blocks([head[layout.data_start :]], layout.separator), None)
    return bool(block) and bool((block.widths[:TOP_ROWS] == layout.width).all())


def _with_first_rows(file: File, source: Source) -> File | None:
    """Add what the file's first rows show. Return None if it has no rows."""
    plan = file.plan
    in_file = [(position, rule) for rule, position in plan.inputs if isinstance(position, int)]
    with reading(file.input):
        split, positions = FileSplit(file.input.location), [position for position, _ in in_file]
        read = read_rows(split, plan.layout, positions)
        if not (first := next((rows for rows in read if rows.count), None)):
            return None
        spelling = find_spelling(chain([first], read), plan.layout, in_file, source)
    first_rows = tuple(first.raw(np.arange(min(first.count, FIRST_ROWS))))
    return replace(file, plan=replace(plan, spelling=spelling), first_rows=first_rows)
