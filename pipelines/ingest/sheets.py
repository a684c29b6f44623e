"""Writes one sheet as CSV. It runs as a process of its own, under a cap on memory.

A few kilobytes of a workbook can stand for gigabytes of cells, and calamine then aborts.
"""

import csv
import io
import json
import re
import resource
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import chain, islice, repeat
from typing import Any, NamedTuple

from python_calamine import CalamineSheet, CalamineWorkbook, CellError

from ...udfs.names import bare
from ..errors import InputError, listed, nearest

REFUSED = 2  # the exit code, when the last line of standard error says why
# A spreadsheet keeps 15 digits, so a longer number stays in the form that marks it as rounded.
LARGEST_WHOLE = 1e15
# In styles.xml: the two built-in percentages, any other, or digits padded with zeros.
_CHANGES_DIGITS = re.compile(rb'numFmtId="(?:9|10)"|formatCode="(?:[^"]*%|00+")')


class Request(NamedTuple):
    sheet: str | None
    column_names: list[str]  # to find the sheet by, if it is not named
    top_rows: int
    typed_mark: str
    memory: int


def main() -> None:
    request = Request(*json.loads(sys.stdin.buffer.readline()))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # there is a lower limit already
        resource.setrlimit(resource.RLIMIT_DATA, (request.memory, request.memory))
    try:
        with io.TextIOWrapper(sys.stdout.buffer, "utf-8", newline="") as output:
            csv.writer(output).writerows(_table(sys.stdin.buffer.read(), request))
    except MemoryError:
        raise
    except Exception as error:  # the two libraries have many kinds for a damaged file
        advice = f"is not a workbook that can be opened ({error})."
        print(
            error if isinstance(error, InputError) else advice.replace("\n", " "), file=sys.stderr
        )
        sys.exit(REFUSED)


def _table(content: bytes, request: Request) -> Iterator[list[str]]:
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    name = request.sheet or _best_sheet(workbook, request)
    if name not in workbook.sheet_names:
        raise InputError(f'has no sheet "{name}". {nearest(name, workbook.sheet_names)}')
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    for row, formats in zip(_rows(sheet), _number_formats(content, sheet), strict=False):
        cells = zip(row, chain(formats, repeat("")), strict=False)
        yield [_text(cell, format, request.typed_mark) for cell, format in cells]


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    return sheet.iter_rows(preserve_errors=True) if sheet.height else iter(())


def _best_sheet(workbook: CalamineWorkbook, request: Request) -> str:
    """Return the name of the sheet whose top rows hold most of the column names."""
    sought = set(map(bare, request.column_names))

    def count_matches(name: str) -> int:
        rows = _rows(workbook.get_sheet_by_name(name, load_merged_cells=False))
        top = islice(rows, request.top_rows)
        return max((len(sought & {bare(str(cell)) for cell in row}) for row in top), default=-1)

    if len(workbook.sheet_names) == 1:
        return workbook.sheet_names[0]
    matches = {name: count_matches(name) for name in workbook.sheet_names}
    best = [name for name, count in matches.items() if count == max(matches.values())]
    if len(best) > 1:
        raise InputError(f"has several sheets that fit: {listed(best)}. Set source.sheet.")
    return best[0]


def _number_formats(content: bytes, sheet: CalamineSheet) -> Iterator[list[str]]:
    """Yield each row's number formats. calamine drops them, so slower openpyxl reads them.

    It does so only if the workbook has a format that changes a number's digits.
    """
    if sheet.start and _CHANGES_DIGITS.search(xlsx_styles(content) or b""):
        from openpyxl import load_workbook

        cells: Any = load_workbook(io.BytesIO(content), read_only=True)[sheet.name]
        cells.reset_dimensions()  # some writers state them wrongly
        for row in cells.iter_rows(min_row=1, min_col=sheet.start[1] + 1):
            yield [cell.number_format or "" for cell in row]
    yield from repeat([])


def xlsx_styles(content: bytes) -> bytes | None:
    """Return an .xlsx file's styles, or None for other workbooks, whose formats are not read."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return None
    archive = zipfile.ZipFile(io.BytesIO(content))
    if "xl/workbook.xml" not in archive.namelist():
        return None
    return archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""


def _text(cell: Any, format: str, typed_mark: str) -> str:
    """Return a cell as the sheet shows it, but with all of a number's digits and no grouping."""
    if isinstance(cell, CellError):
        return cell.value
    if type(cell) not in (int, float):
        return str(cell)
    if "%" in format and "%" in re.sub(r'"[^"]*"|[\\_*].', "", format):
        return f"{typed_mark}{Decimal(repr(cell)).scaleb(2).normalize():f}%"
    if not cell.is_integer():
        return f"{typed_mark}{cell}"
    if abs(cell) >= LARGEST_WHOLE:
        return f"{typed_mark}{cell:.14e}"
    return typed_mark + str(int(cell)).zfill(0 if format.strip("0") else len(format))


if __name__ == "__main__":
    main()
