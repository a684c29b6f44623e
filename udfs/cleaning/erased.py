"""Recognises the rows of people who were erased, from keyed hashes of what named them."""

import hmac
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from ..arrow import pc
from ..expressions.hashing import xxhash64

ERASED = "erased"  # the reason of their rejects
BUCKETS = 2**20


@dataclass(frozen=True)
class Erased:
    """The people who were named by the same columns, under the same secret."""

    columns: tuple[str, ...]
    secret: bytes = field(repr=False)
    keyed_hashes: frozenset[str] = frozenset()
    buckets: frozenset[int] = frozenset()

    def names(self, rows: Mapping[str, pa.Array]) -> pa.Array:
        texts = (rows[name].cast(pa.string()) for name in self.columns)
        return pc.binary_join_element_wise(*texts, "\x1f")

    def keyed_hash(self, name: str) -> str:
        return hmac.digest(self.secret, f"erased\x1f{name}".encode(), "sha256").hex()

    def bucket(self, names: pa.Array) -> np.ndarray:
        """Hash quickly, since an HMAC of every row would take as long as the rest of a night."""
        salt = int.from_bytes(hmac.digest(self.secret, b"erased\x1e", "sha256")[:8], signed=True)
        return xxhash64(pa.repeat(salt, len(names)), names).to_numpy() % BUCKETS

    def positions(self, rows: Mapping[str, pa.Array]) -> np.ndarray:
        """Find these people among cleaned rows."""
        names = self.names(rows)
        may_be = names.filter(np.isin(self.bucket(names), list(self.buckets))).unique().drop_null()
        erased = [name for name in may_be.to_pylist() if self.keyed_hash(name) in self.keyed_hashes]
        return np.flatnonzero(pc.is_in(names, pa.array(erased, pa.string())))
