"""Rewrites a workbook's table as CSV in memory, so that it is then read like any other file."""

import io
import json
import os
import subprocess
import sys
import zipfile
from collections.abc import Sequence

from ...udfs.errors import UnreadableFile
from ...udfs.location import MIB, Location
from ...udfs.reading.source import TYPED_MARK
from . import sheets
from .layout import TOP_ROWS

MOST_WORKBOOK_BYTES = 4096 * MIB
# Cells take up to some 10 times their bytes in memory. Only repeats and far-flung cells take more.
LEAST_MEMORY, MEMORY_PER_BYTE, MOST_MEMORY = 320 * MIB, 25, 12_288 * MIB


def workbook_as_csv(
    location: Location, sheet: str | None, column_names: Sequence[str]
) -> tuple[Location, bool]:
    """Convert the named sheet, or else the sheet that has most of the column names.

    Returns the CSV's location, and whether the cells shown as percentages are known.
    """
    with location.open() as stream:
        content = b"".join(location.chunks(stream))
        size = len(content)
        if zipfile.is_zipfile(io.BytesIO(content)):
            size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
    if size > MOST_WORKBOOK_BYTES:
        raise UnreadableFile("unpacks to over 4 GiB, which is the limit. Save it as CSV.")
    memory = min(LEAST_MEMORY + MEMORY_PER_BYTE * size, MOST_MEMORY)
    request = sheets.Request(sheet, list(column_names), TOP_ROWS, TYPED_MARK, memory)
    process = subprocess.run(
        [sys.executable, "-P", "-m", sheets.__name__],
        input=json.dumps(request).encode() + b"\n" + content,
        capture_output=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # each thread would count as memory
    )
    if process.returncode == sheets.REFUSED:
        raise UnreadableFile(process.stderr.decode().splitlines()[-1])
    if process.returncode:
        raise UnreadableFile(
            f"could not be opened within {memory // MIB:,} MiB of memory, which is the limit for a "
            "workbook of its size. Save it as CSV."
        )
    return Location.in_memory(process.stdout), sheets.xlsx_styles(content) is not None
