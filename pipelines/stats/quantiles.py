"""Maps one group's numbers onto another distribution, keeping their order."""

from collections.abc import Callable

import numpy as np

from ...udfs.steps import Remap

QUANTILES = np.linspace(0, 1, 201)


def quantile_map(
    source: np.ndarray,
    groups: list[np.ndarray],
    columns: np.ndarray,
    target: Callable[..., np.ndarray],
    level: float = 1,
) -> Remap:
    """Return a step that moves the quantiles of `source` toward a target distribution.

    `target` combines the quantiles of the `groups`, and `level` is the share of the way to go.
    A column with only two values is an indicator, and stays as it is.
    """
    positions, before, after = [], [], []
    for column in columns:
        samples = [rows[:, column] for rows in (source, *groups)]
        known = [values[~np.isnan(values)].astype(float) for values in samples]
        if all(map(len, known)) and len(np.unique(np.concatenate(known))) > 2:
            source_quantiles, *group_quantiles = (
                np.quantile(values, QUANTILES, method="inverted_cdf") for values in known
            )
            points, rank = np.unique(source_quantiles, return_inverse=True)
            goal = np.bincount(rank, target(*group_quantiles)) / np.bincount(rank)
            positions.append(column)
            before.append(points)
            after.append(points + level * (goal - points))
    return Remap(np.array(positions, int), tuple(before), tuple(after))
