"""Rewrites a workbook's table as CSV, so that it is then read like any other file."""

import csv
import io
import zipfile
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from ...udfs.names import bare
from ...udfs.reading.source import MIB, Location, UnreadableFile
from ..errors import listed, nearest
from .layout import TOP_ROWS

MOST_WORKBOOK_BYTES = 4096 * MIB
# A spreadsheet keeps 15 digits, so a longer number stays in the form that marks it as rounded.
LARGEST_WHOLE = 1e15


def workbook_to_csv(
    location: Location, sheet: str | None, wanted: Sequence[str], to: Location
) -> None:
    """Write the named sheet, or else the one that has the wanted names."""
    with location.open() as stream:
        content = io.BytesIO(b"".join(location.chunks(stream)))
        if zipfile.is_zipfile(content):
            unpacked = sum(part.file_size for part in zipfile.ZipFile(content).infolist())
            if unpacked > MOST_WORKBOOK_BYTES:
                raise UnreadableFile("unpacks to over 4 GiB, which is the limit. Save it as CSV.")
    try:
        content.seek(0)
        workbook = CalamineWorkbook.from_filelike(content)
        name = sheet or _sheet_with(workbook, wanted)
        if name not in workbook.sheet_names:
            raise UnreadableFile(f'has no sheet "{name}". {nearest(name, workbook.sheet_names)}')
        with io.TextIOWrapper(
            to.filesystem.open_output_stream(to.path), "utf-8", newline=""
        ) as file:
            csv.writer(file).writerows(map(_text, row) for row in _rows(workbook, name))
    except CalamineError as error:
        raise UnreadableFile(f"is not a workbook that can be opened ({error}).") from None


def _rows(workbook: CalamineWorkbook, name: str) -> Iterable[list[Any]]:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    return sheet.iter_rows() if sheet.height else []


def _sheet_with(workbook: CalamineWorkbook, wanted: Sequence[str]) -> str:
    sought = set(map(bare, wanted))

    def found_in(name: str) -> int:
        top = islice(_rows(workbook, name), TOP_ROWS)
        return max((len(sought & {bare(str(cell)) for cell in row}) for row in top), default=-1)

    if len(workbook.sheet_names) == 1:
        return workbook.sheet_names[0]
    found = {name: found_in(name) for name in workbook.sheet_names}
    best = [name for name, count in found.items() if count == max(found.values())]
    if len(best) > 1:
        raise UnreadableFile(f"has several sheets that fit: {listed(best)}. Set source.sheet.")
    return best[0]


def _text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell)) if abs(cell) < LARGEST_WHOLE else f"{cell:.14e}"
    return str(cell)
