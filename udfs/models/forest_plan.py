"""Rewrites a forest so that every split, of any kind, is one test on one byte.

The test is `(byte + shift) & mask > cut`, in wrapping 8-bit arithmetic.

- A numeric byte is the value's rank among up to 254 of a feature's thresholds, or 255 if it is
  missing. A shift of 1 wraps that to 0, which sends it left. More thresholds take more bytes.
- A categorical byte comes from a look-up table and answers eight splits, one bit each.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

THRESHOLDS_PER_BYTE = 254
SETS_PER_BYTE = 8


@dataclass(frozen=True, eq=False)
class Nodes:
    """All trees' nodes end to end; children and roots are positions in these arrays.

    A row goes right when its float32 value is at least the threshold or, at a categorical node,
    when it is among `categories[category_starts[node]:category_starts[node + 1]]`.
    """

    base: float
    roots: np.ndarray
    left: np.ndarray  # -1 at a leaf
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    is_categorical: np.ndarray
    category_starts: np.ndarray
    categories: np.ndarray
    leaf_value: np.ndarray
    cover: np.ndarray  # the weight of the training rows that came to each node


class Columns(NamedTuple):
    """How each byte column is made. A numeric column has an empty slice of `lookups`."""

    feature: np.ndarray
    thresholds: np.ndarray  # 256 a column, padded with NaN
    threshold_count: np.ndarray
    lookup_starts: np.ndarray
    lookups: np.ndarray  # a byte per category, then one for any other, then one for missing


class Splits(NamedTuple):
    """The inner nodes, in pre-order within each tree."""

    column: np.ndarray
    shift: np.ndarray
    mask: np.ndarray
    cut: np.ndarray
    first_leaf: np.ndarray  # counted from the tree's leftmost leaf
    left_leaves: np.ndarray
    children: np.ndarray  # left and right: a split's position, or ~leaf
    shares: np.ndarray  # left and right: the shares of the training rows that reached the split


class Trees(NamedTuple):
    split_starts: np.ndarray
    leaf_starts: np.ndarray
    leaf_values: np.ndarray  # left to right
    depth: int  # of the deepest tree


class Plan(NamedTuple):
    columns: Columns
    splits: Splits
    trees: Trees


class _Column(NamedTuple):
    feature: int
    thresholds: np.ndarray = np.empty(0, np.float32)
    lookup: np.ndarray = np.empty(0, np.uint8)


def plan(forest: Nodes) -> Plan:
    """Lay a forest out for the kernel."""
    nodes, first_leaf, trees = _in_preorder(forest)
    columns: list[_Column] = []
    tests = np.zeros((4, len(nodes)), np.uint32)
    feature, is_categorical = forest.feature[nodes], forest.is_categorical[nodes]
    for add_columns, of_kind in (_rank_columns, ~is_categorical), (_set_columns, is_categorical):
        for used in np.unique(feature[of_kind]):
            chosen = of_kind & (feature == used)
            tests[:, chosen] = add_columns(forest, nodes[chosen], columns)
    shift, mask, cut = tests[1:].astype(np.uint8)
    left, right = forest.left[nodes], forest.right[nodes]
    position = ~first_leaf
    position[nodes] = np.arange(len(nodes))
    children = np.column_stack([position[left], position[right]])
    left_leaves = first_leaf[right] - first_leaf[left]
    shares = np.column_stack([forest.cover[left], forest.cover[right]]) / forest.cover[nodes, None]
    splits = Splits(tests[0], shift, mask, cut, first_leaf[nodes], left_leaves, children, shares)
    return Plan(_packed(columns), splits, trees)


def _in_preorder(forest: Nodes) -> tuple[np.ndarray, np.ndarray, Trees]:
    """Return the inner nodes in pre-order, the leftmost leaf under every node, and the trees."""
    left, right = forest.left.tolist(), forest.right.tolist()
    inner, leaves, split_starts, leaf_starts = [], [], [0], [0]
    first_leaf = np.zeros(len(left), np.int32)
    for root in forest.roots.tolist():
        stack = [root]
        while stack:
            node = stack.pop()
            first_leaf[node] = len(leaves) - leaf_starts[-1]
            if left[node] < 0:
                leaves.append(node)
            else:
                inner.append(node)
                stack += right[node], left[node]
        split_starts.append(len(inner))
        leaf_starts.append(len(leaves))
    values = forest.leaf_value[leaves]
    trees = Trees(np.array(split_starts), np.array(leaf_starts), values, depth(forest))
    return np.array(inner, np.int64), first_leaf, trees


def depth(forest: Nodes) -> int:
    levels, level = 0, forest.roots
    while (forest.left[level] >= 0).any():
        inner = level[forest.left[level] >= 0]
        levels, level = levels + 1, np.concatenate([forest.left[inner], forest.right[inner]])
    return levels


def _rank_columns(forest: Nodes, nodes: np.ndarray, columns: list[_Column]) -> np.ndarray:
    """Add the columns for one feature's numeric splits, and return their tests."""
    thresholds, ranks = np.unique(forest.threshold[nodes], return_inverse=True)
    column, cut = np.divmod(ranks, THRESHOLDS_PER_BYTE)
    shift = forest.missing_left[nodes]
    tests = np.stack([len(columns) + column, shift, np.full(len(nodes), 255), cut + shift])
    for start in range(0, len(thresholds), THRESHOLDS_PER_BYTE):
        part = thresholds[start : start + THRESHOLDS_PER_BYTE]
        columns.append(_Column(int(forest.feature[nodes[0]]), thresholds=part))
    return tests


def _set_columns(forest: Nodes, nodes: np.ndarray, columns: list[_Column]) -> np.ndarray:
    """Add the columns for one feature's categorical splits, and return their tests."""
    starts = forest.category_starts
    sets = [forest.categories[starts[node] : starts[node + 1]] for node in nodes]
    known = max(members.max(initial=0) for members in sets) + 1
    goes_right = np.zeros((len(nodes), known + 2), bool)
    for row, members in zip(goes_right, sets, strict=True):
        row[members] = True
    goes_right[:, -1] = ~forest.missing_left[nodes]
    distinct, positions = np.unique(goes_right, axis=0, return_inverse=True)
    column, bit = np.divmod(positions, SETS_PER_BYTE)
    tests = np.stack([len(columns) + column, np.zeros_like(bit), 1 << bit, np.zeros_like(bit)])
    for lookup in np.packbits(distinct, axis=0, bitorder="little"):
        columns.append(_Column(int(forest.feature[nodes[0]]), lookup=lookup))
    return tests


def _packed(columns: list[_Column]) -> Columns:
    thresholds = np.full((len(columns), 256), np.nan, np.float32)
    for row, column in zip(thresholds, columns, strict=True):
        row[: len(column.thresholds)] = column.thresholds
    return Columns(
        feature=np.array([column.feature for column in columns], np.int64),
        thresholds=thresholds,
        threshold_count=np.array([len(column.thresholds) for column in columns], np.int64),
        lookup_starts=np.cumsum([0, *(len(column.lookup) for column in columns)]),
        lookups=np.concatenate([np.empty(0, np.uint8), *(column.lookup for column in columns)]),
    )
