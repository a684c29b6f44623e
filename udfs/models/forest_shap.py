"""Exact SHAP values of a planned forest (Lundberg and others, 2020), for trees of any depth.

Take one leaf, of value v. For each feature on its path, let z be the share of training rows that
the path's conditions on it keep, and o be 1 if the row meets them all. With g = ot + z(1 - t),
the leaf gives feature i the Shapley value

    v ∫ (o_i - z_i) / g_i * Π_j g_j dt,  over t from 0 to 1.

That is a polynomial, so a few Gauss-Legendre points give it exactly. The product is carried down
the tree, the sum over leaves is carried back up, and each step is one pass over a block of rows.
"""

from typing import NamedTuple

import numpy as np

from ..compiled import compiled
from .forest_kernel import fill_block, goes_right
from .forest_plan import Columns, Splits, Trees

BLOCK = 512


class Path(NamedTuple):
    """The edges from the root to where the walk is, by depth. Depth 0 stands above the root."""

    split: np.ndarray
    side: np.ndarray  # 0 for the left child, 1 for the right
    feature: np.ndarray
    earlier: np.ndarray  # the depth of the last edge above on the same feature
    kept: np.ndarray  # z
    is_met: np.ndarray  # o, for each row
    carried: np.ndarray  # by side, point and row: the product going down, the sum coming up


def quadrature(longest_path: int) -> np.ndarray:
    """Return the Gauss-Legendre points from 0 to 1, each with its weight."""
    points, weights = np.polynomial.legendre.leggauss(max(1, (longest_path + 1) // 2))
    return np.column_stack([(points + 1) / 2, weights / 2])


def new_path(depth: int, points: int) -> Path:
    positions = (np.zeros(depth + 1, np.int64) for _ in range(4))
    is_met = np.ones((depth + 1, BLOCK), np.uint8)
    carried = np.ones((depth + 1, 2, points, BLOCK), np.float32)
    return Path(*positions, kept=np.ones(depth + 1), is_met=is_met, carried=carried)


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
            depth = int(len(leaf_values) > 1)
            path.split[depth], path.side[depth] = trees.split_starts[tree], 0
            while depth:
                child = splits.children[path.split[depth], path.side[depth]]
                value = float(leaf_values[~child]) if child < 0 else 1.0
                _descend(block, columns, splits, points, path, depth, value, rows)
                if child >= 0:
                    depth += 1
                    path.split[depth], path.side[depth] = child, 0
                else:
                    depth = _ascend(points, path, depth, totals, rows)
        contributions[:, start : start + rows] = totals[:, :rows]


@compiled
def _descend(
    block: np.ndarray,
    columns: Columns,
    splits: Splits,
    points: np.ndarray,
    path: Path,
    depth: int,
    value: float,
    rows: int,
) -> None:
    """Take the edge at this depth: its feature's g replaces the earlier one in the product."""
    split, side = path.split[depth], path.side[depth]
    column, share = splits.column[split], splits.shares[split, side]
    path.feature[depth] = columns.feature[column]
    earlier = depth - 1
    while earlier and path.feature[earlier] != path.feature[depth]:
        earlier -= 1
    path.earlier[depth], path.kept[depth] = earlier, path.kept[earlier] * share
    was_met, is_met, values = path.is_met[earlier], path.is_met[depth], block[column]
    shift, mask, cut = splits.shift[split], splits.mask[split], splits.cut[split]
    is_right = side == 1
    for row in range(rows):
        is_met[row] = was_met[row] & (goes_right(values[row], shift, mask, cut) == is_right)
    for point in range(len(points)):
        t = points[point, 0]
        before, unmet = t + path.kept[earlier] * (1 - t), path.kept[depth] * (1 - t)
        if_met = np.float32(value * (t + unmet) / before)
        if_left_here, if_left_before = np.float32(value * unmet / before), np.float32(value * share)
        above = path.carried[depth - 1, path.side[depth - 1], point]
        below = path.carried[depth, side, point]
        for row in range(rows):
            factor = if_left_here if was_met[row] else if_left_before
            below[row] = above[row] * (if_met if is_met[row] else factor)


@compiled
def _ascend(points: np.ndarray, path: Path, depth: int, totals: np.ndarray, rows: int) -> int:
    """From a leaf, credit each edge that is done with. Return the depth of the next one to take."""
    while depth:
        earlier, side, credited = path.earlier[depth], path.side[depth], totals[path.feature[depth]]
        was_met, is_met = path.is_met[earlier], path.is_met[depth]
        for point in range(len(points)):
            t, weight = points[point, 0], points[point, 1]
            # The earlier edge will credit these leaves too, so only the change is due here.
            before = _gain(float(path.kept[earlier]), t)
            if_met = np.float32(weight * (_gain(float(path.kept[depth]), t) - before))
            if_left_here = np.float32(weight * (-1 / (1 - t) - before))
            below = path.carried[depth, side, point]
            for row in range(rows):
                factor = if_left_here if was_met[row] else np.float32(0)
                credited[row] += below[row] * (if_met if is_met[row] else factor)
            if side and depth > 1:
                left = path.carried[depth, 0, point]
                above = path.carried[depth - 1, path.side[depth - 1], point]
                for row in range(rows):
                    above[row] = left[row] + below[row]
        if not side:
            path.side[depth] = 1
            break
        depth -= 1
    return depth


@compiled
def _gain(kept: float, t: float) -> float:
    """Return `(o - z) / g` where o is 1."""
    return (1 - kept) / (t + kept * (1 - t))
