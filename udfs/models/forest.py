"""A sum of decision trees, whichever library grew them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .forest_kernel import add_trees
from .forest_plan import Nodes, Plan, plan
from .forest_shap import fill_contributions, new_path, quadrature


@dataclass(frozen=True, eq=False)
class Forest(Nodes):
    """Scores and explains rows, by a plan that it makes of its nodes on first use."""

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
