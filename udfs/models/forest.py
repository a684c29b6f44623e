"""A sum of decision trees, whichever library grew them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .forest_kernel import add_trees
from .forest_plan import Plan, plan
from .forest_shap import fill_contributions, new_path, quadrature


@dataclass(frozen=True, eq=False)
class Forest:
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

    @cached_property
    def _plan(self) -> Plan:
        return plan(self)

    def margin(self, features: np.ndarray) -> np.ndarray:
        """Return the base plus each tree's leaf, for a matrix with one row per *feature*."""
        # Summing tree by tree in the leaves' precision rounds as their library does.
        margins = np.full(features.shape[1], self.base, self.leaf_value.dtype)
        add_trees(self._checked(features), *self._plan, margins)
        return margins.astype(np.float64)

    def contributions(self, features: np.ndarray) -> np.ndarray:
        """Return each feature's exact SHAP value, in a matrix of the same shape."""
        depth, shap_values = self._plan.trees.depth, np.empty(features.shape, np.float32)
        points = quadrature(min(depth, len(features)))
        path = new_path(depth, len(points))
        fill_contributions(self._checked(features), *self._plan, points, path, shap_values)
        return shap_values

    def _checked(self, features: np.ndarray) -> np.ndarray:
        if len(features) <= self._plan.columns.feature.max(initial=-1):
            raise ValueError(f"The forest reads more than the {len(features)} features given.")
        return np.ascontiguousarray(features, np.float32)


def among_all_nodes(children: np.ndarray, roots: np.ndarray) -> np.ndarray:
    """Convert child positions within each tree to positions among all the forest's nodes."""
    offsets = np.repeat(roots, np.diff(roots, append=len(children)))
    return np.where(children < 0, -1, children + offsets).astype(np.int32)
