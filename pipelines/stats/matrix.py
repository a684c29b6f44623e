"""Encoded rows, one per record as the libraries want them, and ways to take fewer."""

from dataclasses import dataclass, fields

import numpy as np

from ...udfs.scorer import NEITHER


@dataclass(frozen=True)
class Matrix:
    values: np.ndarray
    label: np.ndarray
    weight: np.ndarray  # in the loss
    stands_for: np.ndarray  # how many records the row was sampled from
    exposure: np.ndarray
    side: np.ndarray  # of the mitigation

    @classmethod
    def of(cls, values: np.ndarray, label: np.ndarray) -> Matrix:
        """Rows that all count alike, and have no group."""
        ones = np.ones(len(label))
        return cls(values, label, ones, ones, ones, np.full(len(label), NEITHER))

    def __len__(self) -> int:
        return len(self.label)

    def __add__(self, other: Matrix) -> Matrix:
        pairs = ([getattr(rows, field.name) for rows in (self, other)] for field in fields(self))
        return Matrix(*map(np.concatenate, pairs))

    def take(self, rows: np.ndarray) -> Matrix:
        return Matrix(*(getattr(self, field.name)[rows] for field in fields(self)))

    def at_most(self, most: int | None) -> Matrix:
        """So many rows, with the rare label kept first."""
        if not most or len(self) <= most:
            return self
        favourable, adverse = np.bincount(self.label, minlength=2).tolist()
        return self.take(spaced(self.label, quotas((favourable, adverse), most)))

    def in_proportion(self, most: int, adverse_times: float = 1) -> Matrix:
        """Rows whose labels mix as the population's do, or with its odds multiplied."""
        return self.take(in_proportion(self.label, self.stands_for, most, adverse_times))


def quotas(rows: tuple[int, int], cap: int) -> tuple[int, int]:
    """Keep the rare label whole if it fits in half the cap, and fill the rest with the other."""
    rare = min(*rows, cap // 2)
    common = min(max(rows), cap - rare)
    return (common, rare) if rows[0] >= rows[1] else (rare, common)


def in_proportion(
    label: np.ndarray, stands_for: np.ndarray, most: int, adverse_times: float = 1
) -> np.ndarray:
    """The positions of as many rows as allow that mix, with no row taken twice."""
    mix = np.bincount(label, stands_for, 2) * [1, adverse_times]
    available = np.bincount(label, minlength=2)
    share = min(most / mix.sum(), *(available[mix > 0] / mix[mix > 0]))
    favourable, adverse = np.minimum(np.ceil(share * mix).astype(int), available)
    return spaced(label, (favourable, adverse))


def spaced(label: np.ndarray, wanted: tuple[int, int]) -> np.ndarray:
    """Evenly spaced positions of each label. The rows' order is a hash's, so that is fair."""
    by_label = [np.flatnonzero(label == own) for own in (0, 1)]
    chosen = [
        own[np.arange(n) * len(own) // max(n, 1)] for own, n in zip(by_label, wanted, strict=True)
    ]
    return np.sort(np.concatenate(chosen))
