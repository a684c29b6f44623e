"""Scores a planned forest on blocks of rows.

Walking a tree row by row waits on a load and a branch at every step. Here the loops are inside
out: each split is one branch-free pass over a block's bytes, which compiles to vector instructions.
"""

import numpy as np

from ..compiled import compiled
from .forest_plan import Columns, Splits, Trees

Byte = np.uint8 | np.ndarray  # a type checker cannot tell an element from a row
BLOCK = 2048
MISSING = 255
# A row's leaf must fit in a byte. Past that size a walk is the faster way too.
MOST_SWEPT_LEAVES = 256


@compiled
def add_trees(
    features: np.ndarray, columns: Columns, splits: Splits, trees: Trees, margins: np.ndarray
) -> None:
    """Add every tree's leaf value to each row's margin."""
    # The padding keeps columns from all falling on the same cache sets.
    block = np.empty((len(columns.feature), BLOCK + 64), np.uint8)
    leaves = np.empty(BLOCK, np.uint8)
    for start in range(0, len(margins), BLOCK):
        totals = margins[start : start + BLOCK]
        fill_block(features, start, start + BLOCK, columns, block)
        for tree in range(len(trees.split_starts) - 1):
            root = trees.split_starts[tree]
            leaf_values = trees.leaf_values[trees.leaf_starts[tree] : trees.leaf_starts[tree + 1]]
            if len(leaf_values) <= MOST_SWEPT_LEAVES:
                _sweep(block, splits, root, leaf_values, leaves, totals)
            else:
                _walk(block, splits, root, leaf_values, totals)


@compiled
def fill_block(
    features: np.ndarray, start: int, stop: int, columns: Columns, block: np.ndarray
) -> None:
    """Turn these records' values into the bytes that the splits test."""
    for column, feature in enumerate(columns.feature):
        values = features[feature, start:stop]
        lookup = columns.lookups[columns.lookup_starts[column] : columns.lookup_starts[column + 1]]
        if len(lookup):
            _look_up(values, lookup, block[column])
        else:
            count = columns.threshold_count[column]
            _rank(values, columns.thresholds[column], count, block[column])


@compiled
def _rank(values: np.ndarray, thresholds: np.ndarray, count: int, ranks: np.ndarray) -> None:
    """Count the thresholds at or below each value: one binary search for all rows at once."""
    ranks[:] = 0
    for bit in range(7, -1, -1):
        if count >> bit:
            probes = thresholds[(1 << bit) - 1 :]
            for row in range(len(values)):
                # A shift, because a product compiles to a branch that cannot be predicted.
                ranks[row] |= np.uint8(probes[ranks[row]] <= values[row]) << bit
    for row in range(len(values)):
        ranks[row] |= MISSING * np.isnan(values[row])


@compiled
def _look_up(values: np.ndarray, lookup: np.ndarray, answers: np.ndarray) -> None:
    other = len(lookup) - 2
    for row in range(len(values)):
        value = values[row]
        slot = np.uint32(value if (value >= 0) & (value < other) else other)
        answers[row] = lookup[slot + np.uint32(np.isnan(value))]


@compiled
def goes_right(byte: Byte, shift: Byte, mask: Byte, cut: Byte) -> np.bool_ | np.ndarray:
    return np.uint8(np.uint8(byte + shift) & mask) > cut


@compiled
def _sweep(
    block: np.ndarray,
    splits: Splits,
    root: int,
    leaf_values: np.ndarray,
    leaves: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add one tree's leaf values by applying each of its splits to the whole block.

    Each row holds the first leaf of the subtree that it is in, and a split moves some rows right.
    """
    leaves[:] = 0
    for split in range(root, root + len(leaf_values) - 1):
        column = splits.column[split]
        shift, mask, cut = splits.shift[split], splits.mask[split], splits.cut[split]
        here = np.uint8(splits.first_leaf[split])
        jump = np.uint8(splits.left_leaves[split])
        # A fixed length lets the compiler drop the loop's tail. Spare rows are never read.
        if mask == 255:
            # Processors compare signed bytes, so adding 128 to both sides saves two steps.
            signed_shift, signed_cut = np.uint8(shift + 128), np.int8(cut - 128)
            for row in range(BLOCK):
                is_right = np.int8(block[column, row] + signed_shift) > signed_cut
                leaves[row] += np.uint8(jump * ((leaves[row] == here) & is_right))
        else:
            for row in range(BLOCK):
                is_right = goes_right(block[column, row], shift, mask, cut)
                leaves[row] += np.uint8(jump * ((leaves[row] == here) & is_right))
    for row in range(len(totals)):
        totals[row] += leaf_values[leaves[row]]


@compiled
def _walk(
    block: np.ndarray, splits: Splits, root: int, leaf_values: np.ndarray, totals: np.ndarray
) -> None:
    """Add one tree's leaf values, a level at a time so that no row waits on another's loads."""
    rows = np.arange(len(totals), dtype=np.uint32)
    node = np.full(len(totals), root, np.int32)
    walking = len(totals)
    while walking:
        still_walking = np.uint64(0)
        for row in rows[:walking]:
            split = np.uint32(node[row])
            byte = np.uint8(block[splits.column[split], row])
            right = goes_right(byte, splits.shift[split], splits.mask[split], splits.cut[split])
            node[row] = child = splits.children[split, np.uint8(right)]
            rows[still_walking] = row
            still_walking += np.uint64(child >= 0)
        walking = np.int64(still_walking)
    for row in range(len(totals)):
        totals[row] += leaf_values[~node[row]]
