"""Defines what every reader takes and returns."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from ..errors import UnreadableFile
from ..location import MIB, Location

MOST_COLUMNS = 20_000
MOST_CELL_BYTES = MIB
MOST_ROW_BYTES = 32 * MIB
# In the CSV that a workbook becomes, this prefixes each cell that the sheet holds as a number.
TYPED_MARK = "\x1f"

Format = Literal["delimited", "json_lines", "parquet"]


@dataclass(frozen=True)
class Layout:
    """The format of one file, its column names, and where its data starts."""

    format: Format
    names: tuple[str, ...]
    separator: str = ","
    encoding: str = "utf-8"
    data_start: int = 0  # UTF-8 bytes before the first data row
    padding: int = 0  # empty cells that end each row, beyond the header's
    is_sheet: bool = False
    shows_percent: bool = True  # false for a sheet whose number formats are not known
    keys: tuple[str, ...] = ()  # for JSON Lines: the keys as written, even blank ones
    stated_rows: int | None = None  # where the file says how many it has

    @property
    def width(self) -> int:
        return len(self.names) + self.padding


@dataclass(frozen=True)
class FileSplit:
    """The part of a file that one task reads: a byte range of text, or Parquet row groups."""

    location: Location
    start: int = 0
    stop: int | None = None
    first_row: int = 1


class NumberColumns(NamedTuple):
    """The columns in which a reader may parse plain numbers, and the file's decimal mark."""

    positions: Collection[int]
    decimal: str | None


NO_NUMBERS = NumberColumns((), None)


class Numbers(NamedTuple):
    """A column of a block as doubles, as far as its cells are plain numbers."""

    values: pa.Array  # null where a cell is empty, or is anything else
    is_other: np.ndarray
    has_comma: np.ndarray | None = None  # as its decimal mark


class LazyColumns[Key](Mapping[Key, pa.Array]):
    """Makes each column when it is first asked for. Few columns of numbers are needed as text."""

    def __init__(self, keys: Collection[Key], make: Callable[[Key], pa.Array]) -> None:
        self._keys, self._make = keys, cache(make)

    def __getitem__(self, key: Key) -> pa.Array:
        return self._make(key)

    def __iter__(self) -> Iterator[Key]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


@dataclass(frozen=True)
class Rows:
    """A block of a file's rows, without the blank ones. Positions count from the block's start."""

    count: int
    cells: Mapping[int, pa.Array]  # by position in the header, for the rows that could be split
    raw: Callable[[np.ndarray], Sequence[str]]  # returns the text of the rows at these positions
    broken: dict[int, str] = field(default_factory=dict)  # the other rows, with the reason
    is_typed: dict[int, pa.Array] = field(default_factory=dict)  # cells that are held as numbers
    numbers: dict[int, Numbers] = field(default_factory=dict)
    may_have_separators: bool = True  # within its cells


def not_text(encoding: str) -> UnreadableFile:
    return UnreadableFile(
        f"is not {encoding.upper()} text. Save it as UTF-8, or name its encoding in the task, "
        "such as source.encoding: cp1252 or utf-16."
    )


def too_long(what: Literal["cell", "row"]) -> UnreadableFile:
    limit = MOST_CELL_BYTES if what == "cell" else MOST_ROW_BYTES
    return UnreadableFile(
        f"has a {what} of over {limit // MIB} MiB, which is the limit. Check that it is a table."
    )
