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


class Path(NamedTuple):
    """The splits from the root to where the walk is, by depth. Depth 0 stands above the root."""

    split: np.ndarray
    side: np.ndarray  # the child that the walk is in, or goes to next
    feature: np.ndarray
    kept: np.ndarray  # z, above the split
    state: np.ndarray  # for each row
    carried: np.ndarray  # by side, point and row: the product going down, the sum coming up


def quadrature(longest_path: int) -> np.ndarray:
    """Return the Gauss-Legendre points from 0 to 1, each with its weight."""
    points, weights = np.polynomial.legendre.leggauss(max(1, (longest_path + 1) // 2))
    return np.column_stack([(points + 1) / 2, weights / 2])


def new_path(depth: int, points: int) -> Path:
    positions = (np.zeros(depth + 1, np.int64) for _ in range(3))
    state = np.full((depth + 1, BLOCK), LEFT, np.uint8)
    carried = np.ones((depth + 1, 2, points, BLOCK), np.float32)
    return Path(*positions, kept=np.ones(depth + 1), state=state, carried=carried)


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
    while depth:
        split = path.split[depth]
        _enter(block, columns, splits, path, depth, rows)
        left, right = splits.children[split, LEFT], splits.children[split, RIGHT]
        values = _leaf_value(leaf_values, left), _leaf_value(leaf_values, right)
        if left < 0 and right < 0:
            _credit_leaves(splits, values, points, path, depth, totals, rows)
            depth -= 1
        else:
            _descend(splits, values, points, path, depth, rows)
            path.side[depth] = -1
        depth = _next_split(splits, points, path, depth, totals, rows)


@without_allocation
def _next_split(
    splits: Splits, points: np.ndarray, path: Path, depth: int, totals: np.ndarray, rows: int
) -> int:
    """Go to the next inner child, crediting each split that is done with. Return its depth."""
    while depth:
        path.side[depth] += 1
        if path.side[depth] > RIGHT:
            _ascend(splits, points, path, depth, totals, rows)
            depth -= 1
            continue
        child = splits.children[path.split[depth], path.side[depth]]
        if child >= 0:
            path.split[depth + 1] = child
            return depth + 1
    return 0


@without_allocation
def _leaf_value(leaf_values: np.ndarray, child: int) -> float:
    return float(leaf_values[~child]) if child < 0 else 1.0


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
def _descend(
    splits: Splits, values: tuple, points: np.ndarray, path: Path, depth: int, rows: int
) -> None:
    """Carry the product to both children: the feature's g there replaces its earlier one."""
    kept, shares, state = path.kept[depth], splits.shares[path.split[depth]], path.state[depth]
    for point in range(len(points)):
        to_left = _singles(_factors(kept, shares[LEFT], points[point, 0], LEFT), values[LEFT])
        to_right = _singles(_factors(kept, shares[RIGHT], points[point, 0], RIGHT), values[RIGHT])
        above = path.carried[depth - 1, path.side[depth - 1], point]
        left, right = path.carried[depth, LEFT, point], path.carried[depth, RIGHT, point]
        for row in range(rows):
            product, of_row = above[row], state[row]
            left[row] = product * _by_state(to_left, of_row)
            right[row] = product * _by_state(to_right, of_row)


@without_allocation
def _ascend(
    splits: Splits, points: np.ndarray, path: Path, depth: int, totals: np.ndarray, rows: int
) -> None:
    """Credit the split's feature for the leaves under both children, and carry their sum up."""
    kept, shares, state = path.kept[depth], splits.shares[path.split[depth]], path.state[depth]
    credited = totals[path.feature[depth]]
    for point in range(len(points)):
        t, weight = points[point, 0], points[point, 1]
        of_left = _singles(_gains(kept, shares[LEFT], t, LEFT), weight)
        of_right = _singles(_gains(kept, shares[RIGHT], t, RIGHT), weight)
        above = path.carried[depth - 1, path.side[depth - 1], point]
        left, right = path.carried[depth, LEFT, point], path.carried[depth, RIGHT, point]
        for row in range(rows):
            of_row, on_left, on_right = state[row], left[row], right[row]
            credited[row] += on_left * _by_state(of_left, of_row) + on_right * _by_state(
                of_right, of_row
            )
            if depth > 1:
                above[row] = on_left + on_right


@without_allocation
def _credit_leaves(
    splits: Splits,
    values: tuple,
    points: np.ndarray,
    path: Path,
    depth: int,
    totals: np.ndarray,
    rows: int,
) -> None:
    """Descend and ascend in one pass, where both children are leaves, as for half of all splits."""
    kept, shares, state = path.kept[depth], splits.shares[path.split[depth]], path.state[depth]
    credited = totals[path.feature[depth]]
    for point in range(len(points)):
        t, weight = points[point, 0], points[point, 1]
        sums = credits = 0.0, 0.0, 0.0
        for side in LEFT, RIGHT:
            factors, gains = (
                _factors(kept, shares[side], t, side),
                _gains(kept, shares[side], t, side),
            )
            sums = _plus(sums, factors, (1.0, 1.0, 1.0), values[side])
            credits = _plus(credits, factors, gains, values[side])
        to_sum, to_credit = _singles(sums, 1.0), _singles(credits, weight)
        above = path.carried[depth - 1, path.side[depth - 1], point]
        for row in range(rows):
            product, of_row = above[row], state[row]
            credited[row] += product * _by_state(to_credit, of_row)
            if depth > 1:
                above[row] = product * _by_state(to_sum, of_row)


@without_allocation
def _factors(kept: float, share: float, t: float, side: int) -> tuple[float, float, float]:
    """Return a child's g over its parent's, for each state."""
    before, unmet = t + kept * (1 - t), kept * share * (1 - t)
    toward, away = (t + unmet) / before, unmet / before
    return (toward, away, share) if side == LEFT else (away, toward, share)


@without_allocation
def _gains(kept: float, share: float, t: float, side: int) -> tuple[float, float, float]:
    """Return the change in `(o - z) / g`. The earlier split credits these leaves for the rest."""
    before = (1 - kept) / (t + kept * (1 - t))
    toward = (1 - kept * share) / (t + kept * share * (1 - t)) - before
    away = -1 / (1 - t) - before
    return (toward, away, 0.0) if side == LEFT else (away, toward, 0.0)


@without_allocation
def _plus(sums: tuple, first: tuple, second: tuple, scale: float) -> tuple[float, float, float]:
    return (
        sums[0] + scale * first[0] * second[0],
        sums[1] + scale * first[1] * second[1],
        sums[2] + scale * first[2] * second[2],
    )


@without_allocation
def _singles(by_state: tuple, scale: float) -> tuple:
    left, right, unmet = by_state
    return np.float32(scale * left), np.float32(scale * right), np.float32(scale * unmet)


@without_allocation
def _by_state(choices: tuple, state: int) -> float:
    return (
        choices[LEFT] if state == LEFT else (choices[RIGHT] if state == RIGHT else choices[UNMET])
    )
