"""Encoded records as the fitting libraries take them, and ways to subsample them."""

from dataclasses import dataclass, fields, replace

import numpy as np

from ...udfs.scorer import NEITHER


@dataclass(frozen=True)
class Matrix:
    """Feature values with one row per record, and each row's label, weights and group."""

    values: np.ndarray
    label: np.ndarray
    weight: np.ndarray  # in the loss
    sampling_weight: np.ndarray  # how many records of the population the row represents
    exposure: np.ndarray
    group: np.ndarray  # REFERENCE, PROTECTED or NEITHER

    @classmethod
    def of(cls, values: np.ndarray, label: np.ndarray) -> Matrix:
        """Return rows that have equal weights and no group."""
        ones = np.ones(len(label))
        return cls(values, label, ones, ones, ones, np.full(len(label), NEITHER))

    def __len__(self) -> int:
        return len(self.label)

    def __add__(self, other: Matrix) -> Matrix:
        pairs = ([getattr(rows, field.name) for rows in (self, other)] for field in fields(self))
        return Matrix(*map(np.concatenate, pairs))

    def take(self, rows: np.ndarray) -> Matrix:
        return Matrix(*(getattr(self, field.name)[rows] for field in fields(self)))

    def at_most(self, max_rows: int | None) -> Matrix:
        """Return at most `max_rows` rows, keeping those of the rare label first.

        Weights that balance the labels in the loss keep that balance.
        """
        if not max_rows or len(self) <= max_rows:
            return self
        favourable, adverse = np.bincount(self.label, minlength=2).tolist()
        kept = self._subsample(_evenly_spaced(self.label, quotas((favourable, adverse), max_rows)))
        if not np.ptp(self.weight):
            return kept
        weight = kept._rescaled(kept.weight, np.bincount(self.label, self.weight, 2))
        return replace(kept, weight=weight * self.weight.mean() / weight.mean())

    def in_proportion(self, max_rows: int, odds_factor: float = 1) -> Matrix:
        """Return a subsample with the population's adverse odds, times `odds_factor`."""
        positions = in_proportion(self.label, self.sampling_weight, max_rows, odds_factor)
        return self._subsample(positions)

    def _subsample(self, positions: np.ndarray) -> Matrix:
        """Take some rows, which then represent as many records of each label as all of them did."""
        kept, totals = self.take(positions), np.bincount(self.label, self.sampling_weight, 2)
        return replace(kept, sampling_weight=kept._rescaled(kept.sampling_weight, totals))

    def _rescaled(self, weight: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """Scale each label's weights to add up to its total."""
        return weight * totals[self.label] / np.bincount(self.label, weight, 2)[self.label]


def quotas(rows: tuple[int, int], cap: int) -> tuple[int, int]:
    """Return how many rows of each label to keep, so that the total is within `cap`.

    The rare label is kept whole if it fits in half the cap, and the other fills the rest.
    """
    rare = min(*rows, cap // 2)
    common = min(max(rows), cap - rare)
    return (common, rare) if rows[0] >= rows[1] else (rare, common)


def in_proportion(
    label: np.ndarray, sampling_weight: np.ndarray, max_rows: int, odds_factor: float = 1
) -> np.ndarray:
    """Return the positions of a subsample with the population's adverse odds, times `odds_factor`.

    It is as large as `max_rows` allows with no row taken twice.
    """
    mix = np.bincount(label, sampling_weight, 2) * [1, odds_factor]
    available = np.bincount(label, minlength=2)
    share = min(max_rows / mix.sum(), *(available[mix > 0] / mix[mix > 0]))
    favourable, adverse = np.minimum(np.ceil(share * mix).astype(int), available)
    return _evenly_spaced(label, (favourable, adverse))


def _evenly_spaced(label: np.ndarray, counts: tuple[int, int]) -> np.ndarray:
    """Return `counts` positions of each label. Rows are ordered by a hash, so this is unbiased."""
    chosen = []
    for value, count in enumerate(counts):
        positions = np.flatnonzero(label == value)
        chosen.append(positions[np.arange(count) * len(positions) // max(count, 1)])
    return np.sort(np.concatenate(chosen))
