"""A scorecard's bins while it is being fitted: fine at first, and then merged into a few."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ....udfs.encoding import Feature, category_key
from ....udfs.models.scorecard import Cells
from ...errors import InputError, nearest
from ...stats import binning
from ...stats.matrix import Matrix
from ...task.model_params import ScorecardParams

FINE_BINS = 40
SIGNS = {"rising": 1, "falling": -1}
# A bin with too few rows stands all the same if it has so many times that share of the adverse.
ADVERSE_SHARES = 1.5
COST_OF_A_BIN = 0.1  # in deviance


@dataclass(frozen=True)
class Binned:
    cells: Cells
    bins: np.ndarray  # of each cell
    signs: np.ndarray | None  # of each step from one interval to the next; None for a category
    is_by_hand: bool = False

    def bin(self, values: np.ndarray) -> np.ndarray:
        return self.bins[self.cells.of(values.T)]

    def counts(self, rows: Matrix, weight: np.ndarray) -> np.ndarray:
        """Return the weight of each bin's favourable and adverse rows."""
        size = 2 * (self.bins.max() + 1)
        return np.bincount(2 * self.bin(rows.values) + rows.label, weight, size).reshape(-1, 2)


def fine_bins(
    features: Sequence[Feature], params: ScorecardParams, rows: Matrix
) -> Iterator[Binned]:
    """A column's special codes are bins of that column."""
    names = [feature.name for feature in features]
    specials = {
        at: names.index(f"{name}_special")
        for at, name in enumerate(names)
        if features[at].categories is None
        and any(f.name == f"{name}_special" and f.categories is not None for f in features)
    }
    for position, feature in enumerate(features):
        by_hand: Any = params.bins.get(feature.name)
        if feature.categories is None:
            edges = _edges(rows, position) if by_hand is None else np.unique(np.float32(by_hand))
            special = specials.get(position)
            codes = 0 if special is None else features[special].codes
            cells = Cells(position, edges, len(edges) + 1, special, codes)
            binned = Binned(cells, np.arange(cells.count), None, by_hand is not None)
            yield replace(binned, signs=_signs(binned, rows, params.monotone.get(feature.name)))
        elif position not in specials.values():
            cells = Cells(position, None, len(feature.categories))
            bins = np.arange(cells.count) if by_hand is None else _grouped(feature, by_hand)
            yield Binned(cells, bins, None, by_hand is not None)


def _edges(rows: Matrix, position: int) -> np.ndarray:
    """Both labels weigh the same, so that a risky tail is cut finely too."""
    values, weight = rows.values[:, position], rows.weight
    is_known = ~np.isnan(values)
    balanced = weight / np.bincount(rows.label, weight)[rows.label]
    return binning.fine_edges(values[is_known], balanced[is_known], FINE_BINS)


def _signs(binned: Binned, rows: Matrix, direction: str | None) -> np.ndarray:
    if direction or binned.is_by_hand:
        return np.full(binned.cells.values - 1, SIGNS.get(direction or "", 0))
    counts = binned.counts(rows, rows.weight)[: binned.cells.values] + 1e-9
    return binning.step_signs(counts[:, 1], counts.sum(axis=1))


def _grouped(feature: Feature, groups: Sequence[Sequence[str]]) -> np.ndarray:
    """The categories that no group names share a bin."""
    known = feature.categories or ()
    group_of = {category_key(name): at for at, group in enumerate(groups) for name in group}
    if unknown := sorted(group_of.keys() - set(known)):
        raise InputError(
            f'model.params.bins.{feature.name}: too few fit rows have "{unknown[0]}", or none. '
            f"{nearest(unknown[0], known)}"
        )
    numbers = [*(group_of.get(name, len(groups)) for name in known), len(groups) + 1]
    return np.unique(numbers, return_inverse=True)[1]


def coarse_bins(
    fine: Binned, effects: np.ndarray, rows: Matrix, curvature: np.ndarray, params: ScorecardParams
) -> Binned:
    """Merge neighbouring intervals, or categories of like effect. `curvature` is each row's."""
    cells, count = fine.cells, fine.cells.values
    if fine.is_by_hand or not count:
        return fine
    is_category = fine.signs is None
    order = np.argsort(effects[:count], kind="stable") if is_category else np.arange(count)
    counts = fine.counts(rows, rows.sampling_weight)
    shares = [counts.sum(axis=1) / counts.sum(), counts[:, 1] / counts[:, 1].sum() / ADVERSE_SHARES]
    sizes = np.array(shares)[:, order] / params.min_bin_share
    weight = np.bincount(fine.bin(rows.values), curvature, cells.count)
    runs = binning.merged(effects[order], weight[order], sizes, params.max_bins, COST_OF_A_BIN)
    if fine.signs is None or cells.edges is None:
        return replace(fine, bins=np.append(runs[np.argsort(order)], runs[-1] + 1))
    is_kept = np.diff(runs) > 0
    cells = replace(cells, edges=cells.edges[is_kept], values=int(runs[-1]) + 1)
    return Binned(cells, np.arange(cells.count), fine.signs[is_kept])
