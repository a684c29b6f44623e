"""Reads a byte range of a text file, recoded to UTF-8."""

import codecs
from collections.abc import Iterator

import pyarrow as pa

from ..location import BLOCK_BYTES, Location
from .source import not_text

COLUMNS_PER_BLOCK, MOST_BLOCKS_AT_ONCE = 40, 4


def is_seekable(location: Location, encoding: str) -> bool:
    return not location.is_packed and codecs.lookup(encoding).name == "utf-8"


def read_head(location: Location, encoding: str, size: int) -> bytes:
    """Return the file's first UTF-8 bytes, or all of them if it has fewer."""
    head = b""
    for chunk in text_chunks(location, encoding, 0, size) if size else ():
        head += chunk
        if len(head) >= size:
            break
    return head[:size]


def text_chunks(
    location: Location, encoding: str, start: int = 0, stop: int | None = None, width: int = 1
) -> Iterator[bytes]:
    """Yield the file's UTF-8 bytes from `start` on. Only a seekable file heeds `stop`."""
    # Cleaning has a cost for each column of a block, so a wide table needs longer ones.
    size = BLOCK_BYTES * min(1 + width // COLUMNS_PER_BLOCK, MOST_BLOCKS_AT_ONCE)
    with location.open() as stream:
        if is_seekable(location, encoding):
            stop = stream.size() if stop is None else min(stop, stream.size())
            for offset in range(start, stop, size):
                yield stream.read_at(min(size, stop - offset), offset)
            return
        try:
            recoded = pa.transcoding_input_stream(stream, encoding, "utf-8")
            recoded.read(start)
            yield from location.chunks(recoded, size)
        except UnicodeError:
            raise not_text(encoding) from None
