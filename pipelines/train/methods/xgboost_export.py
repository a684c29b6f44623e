"""Turns an XGBoost booster into a `Forest`."""

import json
from typing import Any

import numpy as np
import xgboost

from ....udfs.models.forest import Forest, among_all_nodes


def export_booster(booster: xgboost.Booster) -> Forest:
    """Export every tree of a `binary:logistic` booster.

    Slice the booster first to drop the rounds after its best.
    """
    learner = json.loads(booster.save_raw("json"))["learner"]
    model = learner["gradient_booster"]["model"]
    trees = model["trees"]
    sizes = [len(tree["left_children"]) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])

    def joined(field: str, dtype: Any) -> np.ndarray:
        return np.concatenate([np.array(tree[field], dtype) for tree in trees])

    set_sizes = np.zeros(sum(sizes), np.int64)
    for root, tree in zip(roots, trees, strict=True):
        set_sizes[root + np.array(tree["categories_nodes"], int)] = tree["categories_sizes"]
    (prior,) = np.array(json.loads(learner["learner_model_param"]["base_score"]), np.float32)
    # XGBoost keeps a leaf's value where a split keeps its threshold.
    conditions = joined("split_conditions", np.float32)
    # DART, which is saved as a `gbtree` too, weighs each tree.
    weights = np.array(model.get("weight_drop") or [1] * len(trees), np.float32)
    return Forest(
        base=float(-np.log(1 / prior - 1)),
        roots=roots,
        left=among_all_nodes(joined("left_children", np.int32), roots),
        right=among_all_nodes(joined("right_children", np.int32), roots),
        feature=joined("split_indices", np.int32),
        threshold=conditions,
        missing_left=joined("default_left", bool),
        is_categorical=joined("split_type", bool),
        category_starts=np.append(0, np.cumsum(set_sizes)),
        categories=joined("categories", np.int32),
        leaf_value=conditions * np.repeat(weights, sizes),
        cover=joined("sum_hessian", np.float32),
    )
