"""The one type for a path: of an input, of a table, or of scratch space."""

import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from zlib import error as ZlibError

import pyarrow as pa
from pyarrow import fs

from .errors import UnreadableFile

MIB = 2**20
BLOCK_BYTES = 8 * MIB
# Real tables shrink 5 to 50 times. Deflate's ceiling, which only filler reaches, is about 1,030.
MOST_UNPACKED_RATIO = 500
CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


@dataclass(frozen=True)
class Location:
    """A file or folder on any store that pyarrow opens, or one member of a zip file there.

    One with `content` is in the driver's memory, and its path is only its name.
    """

    filesystem: fs.FileSystem = field(hash=False)
    path: str
    member: str | None = None
    content: bytes | None = field(default=None, repr=False)

    @classmethod
    def in_memory(cls, content: bytes) -> Location:
        return cls(fs.LocalFileSystem(), "(in memory)", content=content)

    @classmethod
    def local(cls, path: str | Path) -> Location:
        return cls(fs.LocalFileSystem(), str(path))

    def __truediv__(self, name: str) -> Location:
        return Location(self.filesystem, f"{self.path.rstrip('/')}/{name}")

    def __str__(self) -> str:
        return self.path if self.is_local else self.uri

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def parent(self) -> Location:
        return Location(self.filesystem, self.path.rpartition("/")[0])

    @property
    def is_local(self) -> bool:
        return self.filesystem.type_name == "local"

    @property
    def uri(self) -> str:
        if self.is_local:
            return Path(self.path).as_uri()
        store = self.filesystem.type_name
        return f"{'gs' if store == 'gcs' else store}://{self.path}"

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

    def chunks(self, stream: pa.NativeFile, size: int = BLOCK_BYTES) -> Iterator[bytes]:
        """Read an opened stream to its end, refusing one that unpacks beyond all reason."""
        room = max(self.size * MOST_UNPACKED_RATIO, 256 * MIB) if self.is_packed else 0
        while chunk := stream.read(size):
            room -= len(chunk)
            if room < 0 and self.is_packed:
                raise UnreadableFile(
                    f"unpacks to over {MOST_UNPACKED_RATIO} times its size, which is the limit. "
                    "If it really is a table, unpack it first."
                )
            yield chunk

    def listing(self, recursive: bool = False) -> list[fs.FileInfo]:
        """List a folder's entries by name. A folder that is not there has none."""
        selector = fs.FileSelector(self.path, allow_not_found=True, recursive=recursive)
        return sorted(self.filesystem.get_file_info(selector), key=lambda file: file.path)

    def create(self) -> pa.NativeFile:
        """Open a new file for writing, in a folder that is made if need be."""
        self.parent.make_folder()
        return self.filesystem.open_output_stream(self.path, compression=None)

    def make_folder(self) -> None:
        if self.is_local:  # an object store has no folders
            Path(self.path).mkdir(parents=True, exist_ok=True)

    def remove_folder(self) -> None:
        with suppress(FileNotFoundError):
            self.filesystem.delete_dir(self.path)

    def remove_file(self) -> None:
        with suppress(FileNotFoundError):
            self.filesystem.delete_file(self.path)
