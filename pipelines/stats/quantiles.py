"""Maps one group's numbers onto another distribution, keeping their order."""

from collections.abc import Callable

import numpy as np

from ...udfs.steps import Remap

QUANTILES = np.linspace(0, 1, 201)


def quantile_map(
    own: np.ndarray,
    sides: list[np.ndarray],
    columns: np.ndarray,
    target: Callable[..., np.ndarray],
    level: float = 1,
) -> Remap:
    """From one side's rows, `level` of the way to the `target` of both sides' quantiles.

    A column with only two values is a flag, and stays as it is.
    """
    positions, before, after = [], [], []
    for at in columns:
        known = [rows[:, at][~np.isnan(rows[:, at])].astype(float) for rows in (own, *sides)]
        if all(map(len, known)) and len(np.unique(np.concatenate(known))) > 2:
            start, *both = (np.quantile(v, QUANTILES, method="inverted_cdf") for v in known)
            points, rank = np.unique(start, return_inverse=True)
            goal = np.bincount(rank, target(*both)) / np.bincount(rank)
            positions.append(at)
            before.append(points)
            after.append(points + level * (goal - points))
    return Remap(np.array(positions, int), tuple(before), tuple(after))
