"""What every reader is given, and what it gives back."""

import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Literal
from zlib import error as ZlibError

import numpy as np
import pyarrow as pa
from pyarrow import fs

MIB = 2**20
BLOCK_BYTES = 8 * MIB
MOST_COLUMNS = 20_000
MOST_CELL_BYTES = MIB
MOST_ROW_BYTES = 32 * MIB
# Real tables shrink 5 to 50 times. Deflate's ceiling, which only filler reaches, is about 1,030.
MOST_UNPACKED_RATIO = 500
CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}

# In the CSV that a workbook becomes, this leads a cell that the sheet holds as a number.
TYPED_MARK = "\x1f"

Format = Literal["delimited", "json_lines", "parquet"]


class UnreadableFile(Exception):
    """The whole file cannot be read. The message follows the file's name."""


@dataclass(frozen=True)
class Location:
    """A file on any store that pyarrow opens, or one member of a zip file there.

    One with `content` is in the driver's memory, and its path is only its name.
    """

    filesystem: fs.FileSystem
    path: str
    member: str | None = None
    content: bytes | None = field(default=None, repr=False)

    @classmethod
    def in_memory(cls, content: bytes) -> Location:
        return cls(fs.LocalFileSystem(), "(in memory)", content=content)

    @property
    def size(self) -> int:
        if self.content is not None:
            return len(self.content)
        return self.filesystem.get_file_info(self.path).size

    @property
    def codec(self) -> str | None:
        name = (self.member or self.path).lower()
        return next((codec for suffix, codec in CODECS.items() if name.endswith(suffix)), None)

    @property
    def is_packed(self) -> bool:
        return bool(self.member or self.codec)

    @contextmanager
    def open(self) -> Iterator[pa.NativeFile]:
        """The unpacked bytes. Whatever goes wrong while reading them is an `UnreadableFile`."""
        if self.content is not None:
            yield pa.BufferReader(self.content)
            return
        try:
            with ExitStack() as opened:
                stream = opened.enter_context(self.filesystem.open_input_file(self.path))
                if self.member:
                    member = opened.enter_context(zipfile.ZipFile(stream)).open(self.member)
                    stream = pa.PythonFile(opened.enter_context(member), "r")
                yield pa.CompressedInputStream(stream, self.codec) if self.codec else stream
        except (OSError, EOFError, RuntimeError, ZlibError, zipfile.BadZipFile) as error:
            raise UnreadableFile(
                f"cannot be read ({error}). Check that it is whole, and that you may open it."
            ) from None

    def chunks(self, stream: pa.NativeFile) -> Iterator[bytes]:
        """Read an opened stream to its end, refusing one that unpacks beyond all reason."""
        room = max(self.size * MOST_UNPACKED_RATIO, 256 * MIB)
        while chunk := stream.read(BLOCK_BYTES):
            room -= len(chunk)
            if room < 0 and self.is_packed:
                raise UnreadableFile(
                    f"unpacks to over {MOST_UNPACKED_RATIO} times its size, which is the limit. "
                    "If it really is a table, unpack it first."
                )
            yield chunk


@dataclass(frozen=True)
class Layout:
    """How one file holds its table."""

    format: Format
    names: tuple[str, ...]
    separator: str = ","
    encoding: str = "utf-8"
    data_start: int = 0  # UTF-8 bytes before the first data row
    padding: int = 0  # empty cells that end each row, beyond the header's
    is_sheet: bool = False
    shows_percent: bool = True  # false for a sheet whose number formats are not known
    keys: tuple[str, ...] = ()  # of JSON: the names as they are, even the blank ones

    @property
    def width(self) -> int:
        return len(self.names) + self.padding


@dataclass(frozen=True)
class Piece:
    """What one task reads: bytes of a text file, or row groups of a Parquet file."""

    location: Location
    start: int = 0
    stop: int | None = None
    first_row: int = 1


@dataclass(frozen=True)
class Rows:
    """A block of a file's rows, blank ones left out. Positions count from the block's start."""

    count: int
    cells: dict[int, pa.Array]  # by position in the header, for the rows that could be split
    raw: Callable[[np.ndarray], Sequence[str]]
    broken: dict[int, str] = field(default_factory=dict)  # the other rows, with the reason
    is_typed: dict[int, pa.Array] = field(default_factory=dict)  # cells that are held as numbers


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
