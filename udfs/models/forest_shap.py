"""Exact SHAP values of a planned forest (Lundberg and others, 2020), for trees of any depth.

Take one leaf, of value v. For each feature on its path, let z be the share of training rows that
the path's conditions on it keep, and o be 1 if the row meets them all. With g = ot + z(1 - t),
the leaf gives feature i the Shapley value

    v ∫ (o_i - z_i) / g_i * Π_j g_j dt,  over t from 0 to 1.

That is a polynomial, so a few Gauss-Legendre points give it exactly. The product is carried down
the tree, the sum over leaves is carried back up, and each step is one pass over a block of rows.
At a split a row is in one of three states: it meets the path's earlier conditions on the split's
feature and goes left, or does so and goes right, or it does not meet them.
"""

from typing import NamedTuple

import numpy as np

from ..compiled import compiled, without_allocation
from .forest_kernel import fill_block, goes_right
from .forest_plan import Columns, Splits, Trees

BLOCK = 2048
LEFT, RIGHT, UNMET = range(3)
BOTH = 2  # beside the two sides, for a split whose children are leaves


class Path(NamedTuple):
    """The splits from the root to where the walk is, by depth. Depth 0 stands above the root."""

    split: np.ndarray
    side: np.ndarray  # the child that the walk is in, or goes to next
    feature: np.ndarray
    kept: np.ndarray  # z, above the split
    state: np.ndarray  # for each row
    factors: np.ndarray  # by point, side and state: what the product is multiplied by going down
    gains: np.ndarray  # the same: the part of the sum coming up that the feature is credited with
    carried: np.ndarray  # by side, point and row: the product going down, the sum coming up


def quadrature(longest_path: int) -> np.ndarray:
    """Return the Gauss-Legendre points from 0 to 1, each with its weight."""
    points, weights = np.polynomial.legendre.leggauss(max(1, (longest_path + 1) // 2))
    return np.column_stack([(points + 1) / 2, weights / 2])


def new_path(depth: int, points: int) -> Path:
    split, side, feature = np.zeros((3, depth + 1), np.int64)
    state = np.full((depth + 1, BLOCK), LEFT, np.uint8)
    carried = np.ones((depth + 1, 2, points, BLOCK), np.float32)
    factors, gains = np.zeros((2, depth + 1, points, 3, 3), np.float32)
    return Path(split, side, feature, np.ones(depth + 1), state, factors, gains, carried)


@compiled
def fill_contributions(
    features: np.ndarray,
    columns: Columns,
    splits: Splits,
    trees: Trees,
    points: np.ndarray,
    path: Path,
    contributions: np.ndarray,
) -> None:
    block = np.zeros((len(columns.feature), BLOCK), np.uint8)
    totals = np.empty((len(features), BLOCK), np.float32)
    for start in range(0, features.shape[1], BLOCK):
        rows = min(BLOCK, features.shape[1] - start)
        fill_block(features, start, start + rows, columns, block)
        totals[:] = 0
        for tree in range(len(trees.split_starts) - 1):
            leaf_values = trees.leaf_values[trees.leaf_starts[tree] : trees.leaf_starts[tree + 1]]
            if len(leaf_values) > 1:
                root = trees.split_starts[tree]
                _add_tree(block, columns, splits, root, leaf_values, points, path, totals, rows)
        contributions[:, start : start + rows] = totals[:, :rows]


@without_allocation
def _add_tree(
    block: np.ndarray,
    columns: Columns,
    splits: Splits,
    root: int,
    leaf_values: np.ndarray,
    points: np.ndarray,
    path: Path,
    totals: np.ndarray,
    rows: int,
) -> None:
    depth, path.split[1] = 1, root
    for point in range(len(points)):
        for row in range(rows):
            path.carried[0, LEFT, point, row] = 1
    while depth:
        split = path.split[depth]
        _enter(block, columns, splits, path, depth, rows)
        _weigh(splits, leaf_values, points, path, depth)
        if splits.children[split, LEFT] < 0 and splits.children[split, RIGHT] < 0:
            _credit_leaves(path, depth, totals, rows)
            depth -= 1
        else:
            _descend(path, depth, rows)
            path.side[depth] = -1
        depth = _next_split(splits, path, depth, totals, rows)


@without_allocation
def _next_split(splits: Splits, path: Path, depth: int, totals: np.ndarray, rows: int) -> int:
    """Go to the next inner child, crediting each split that is done with. Return its depth."""
    while depth:
        path.side[depth] += 1
        if path.side[depth] > RIGHT:
            _ascend(path, depth, totals, rows)
            depth -= 1
            continue
        child = splits.children[path.split[depth], path.side[depth]]
        if child >= 0:
            path.split[depth + 1] = child
            return depth + 1
    return 0


@without_allocation
def _enter(
    block: np.ndarray, columns: Columns, splits: Splits, path: Path, depth: int, rows: int
) -> None:
    """Work out z and each row's state, from the last split above on the same feature."""
    split = path.split[depth]
    column = splits.column[split]
    path.feature[depth] = columns.feature[column]
    earlier = depth - 1
    while earlier and path.feature[earlier] != path.feature[depth]:
        earlier -= 1
    share = splits.shares[path.split[earlier], path.side[earlier]] if earlier else 1.0
    path.kept[depth], taken = path.kept[earlier] * share, np.uint8(path.side[earlier])
    before, state, values = path.state[earlier], path.state[depth], block[column]
    shift, mask, cut = splits.shift[split], splits.mask[split], splits.cut[split]
    for row in range(rows):
        side = np.uint8(goes_right(values[row], shift, mask, cut))
        state[row] = side if before[row] == taken else np.uint8(UNMET)


@without_allocation
def _weigh(
    splits: Splits, leaf_values: np.ndarray, points: np.ndarray, path: Path, depth: int
) -> None:
    """Work out the split's factors and gains.

    A factor replaces the feature's g, and has a leaf's value in it. A gain is the change in
    `(o - z) / g`, since the earlier split on the feature credits these leaves for the rest.
    """
    split, kept = path.split[depth], path.kept[depth]
    for point in range(len(points)):
        t, weight = points[point, 0], points[point, 1]
        factors, gains = path.factors[depth, point], path.gains[depth, point]
        before = 1 / (t + kept * (1 - t))
        for side in range(2):
            child, share = splits.children[split, side], splits.shares[split, side]
            value, unmet = leaf_values[~child] if child < 0 else 1.0, kept * share * (1 - t)
            factors[side, side] = value * (t + unmet) * before
            factors[side, 1 - side] = value * unmet * before
            factors[side, UNMET] = value * share
            gains[side, side] = weight * ((1 - kept * share) / (t + unmet) - (1 - kept) * before)
            gains[side, 1 - side] = weight * (-1 / (1 - t) - (1 - kept) * before)
        for state in range(3):
            left, right = factors[LEFT, state], factors[RIGHT, state]
            factors[BOTH, state] = left + right
            gains[BOTH, state] = left * gains[LEFT, state] + right * gains[RIGHT, state]


@without_allocation
def _descend(path: Path, depth: int, rows: int) -> None:
    """Carry the product down to both children."""
    state = path.state[depth]
    for point, factors in enumerate(path.factors[depth]):
        to_left, to_right = _of_side(factors, LEFT), _of_side(factors, RIGHT)
        above = path.carried[depth - 1, path.side[depth - 1], point]
        left, right = path.carried[depth, LEFT, point], path.carried[depth, RIGHT, point]
        for row in range(rows):
            product, of_row = above[row], state[row]
            left[row] = product * _by_state(to_left, of_row)
            right[row] = product * _by_state(to_right, of_row)


@without_allocation
def _ascend(path: Path, depth: int, totals: np.ndarray, rows: int) -> None:
    """Credit the split's feature for the leaves under both children, and carry their sum up."""
    state, credited = path.state[depth], totals[path.feature[depth]]
    for point, gains in enumerate(path.gains[depth]):
        of_left, of_right = _of_side(gains, LEFT), _of_side(gains, RIGHT)
        above = path.carried[depth - 1, path.side[depth - 1], point]
        left, right = path.carried[depth, LEFT, point], path.carried[depth, RIGHT, point]
        for row in range(rows):
            of_row, on_left, on_right = state[row], left[row], right[row]
            credit = on_left * _by_state(of_left, of_row) + on_right * _by_state(of_right, of_row)
            credited[row] += credit
            above[row] = on_left + on_right


@without_allocation
def _credit_leaves(path: Path, depth: int, totals: np.ndarray, rows: int) -> None:
    """Descend and ascend in one pass, where both children are leaves, as for half of all splits."""
    state, credited = path.state[depth], totals[path.feature[depth]]
    for point, factors in enumerate(path.factors[depth]):
        to_sum, to_credit = _of_side(factors, BOTH), _of_side(path.gains[depth, point], BOTH)
        above = path.carried[depth - 1, path.side[depth - 1], point]
        for row in range(rows):
            product, of_row = above[row], state[row]
            credited[row] += product * _by_state(to_credit, of_row)
            above[row] = product * _by_state(to_sum, of_row)


@without_allocation
def _of_side(table: np.ndarray, side: int) -> tuple[float, float, float]:
    return table[side, LEFT], table[side, RIGHT], table[side, UNMET]


@without_allocation
def _by_state(choices: tuple[float, float, float], state: int) -> float:
    left, right, unmet = choices
    return left if state == LEFT else (right if state == RIGHT else unmet)
