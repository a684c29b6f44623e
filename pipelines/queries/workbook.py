"""Writes rows as one sheet, in which text stays text and no number loses a digit that it had."""

import math
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from ..errors import InputError

# Excel's limits.
MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT, MOST_DIGITS, FIRST_YEAR = 1_048_576, 16_384, 32_767, 15, 1900


def write_workbook(names: Sequence[str], rows: Iterable[Sequence[Any]], path: Path) -> None:
    book = Workbook(write_only=True)
    sheet = book.create_sheet("rows")
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        if not isinstance(value := _for_a_sheet(value), str):
            return value
        if len(value) > LONGEST_TEXT:
            raise too_much(f"{LONGEST_TEXT:,} characters in a cell")
        text = WriteOnlyCell(
            sheet, ILLEGAL_CHARACTERS_RE.sub(lambda c: f"_x{ord(c[0]):04X}_", value)
        )
        text.data_type = "s"  # or one that starts with = would be a formula
        return text

    if len(names) > MOST_COLUMNS:
        raise too_much(f"{MOST_COLUMNS:,} columns")
    for row in chain([names], rows):
        sheet.append([cell(value) for value in row])
    book.save(path)


def _for_a_sheet(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, int | Decimal):
        return str(value) if len(Decimal(value).as_tuple().digits) > MOST_DIGITS else value
    if isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(UTC).replace(tzinfo=None)
    if isinstance(value, date) and value.year >= FIRST_YEAR:
        return value
    return None if value is None else str(value)


def too_much(limit: str) -> InputError:
    return InputError(f"A workbook holds at most {limit}. Select less, or write .csv or .parquet.")
