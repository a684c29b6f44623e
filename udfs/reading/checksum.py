"""Identifies a file by its content."""

import hashlib
from typing import NamedTuple

from ..location import MIB, Location
from .source import TYPED_MARK, Layout


class Checksum(NamedTuple):
    sha256: str  # of the unpacked bytes
    may_be_cut_short: bool = False  # its last line has no line end


def rows_checksum(summed_hashes: int) -> Checksum:
    """Identify a table's rows, by the sum of what `content_hash` gave for their blocks."""
    return Checksum(hashlib.sha256((summed_hashes % 2**64).to_bytes(8)).hexdigest())


def checksum(location: Location, layout: Layout) -> Checksum:
    digest, last_bytes = hashlib.sha256(), b"\n"
    with location.open() as stream:
        for chunk in location.chunks(stream, MIB // 4):  # which stays in the processor's cache
            digest.update(chunk.replace(TYPED_MARK.encode(), b"") if layout.is_sheet else chunk)
            last_bytes = (last_bytes + chunk[-4:])[-4:]  # one character, in any encoding
    has_line_end = last_bytes.rstrip(b"\0\x1a").endswith((b"\n", b"\r"))
    return Checksum(digest.hexdigest(), layout.format == "delimited" and not has_line_end)
