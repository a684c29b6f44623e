"""Fits scikit-learn's trees, and turns them into a `Forest`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from ....udfs.models.forest import Forest, among_all_nodes
from ...task.model_params import AdaBoostParams, ForestParams, TreeParams
from .method import Learned, Problem


def fit_tree(problem: Problem, params: TreeParams) -> Learned:
    tree = _fitted(DecisionTreeClassifier(**params.model_dump()), problem)
    return _vote_of([tree], tree)


def fit_forest(problem: Problem, params: ForestParams) -> Learned:
    forest = _fitted(RandomForestClassifier(**params.model_dump(), n_jobs=-1), problem)
    return _vote_of(forest.estimators_, forest)


def fit_adaboost(problem: Problem, params: AdaBoostParams) -> Learned:
    stump = DecisionTreeClassifier(criterion=params.criterion, max_depth=params.max_depth)
    settings = params.model_dump(include={"n_estimators", "learning_rate"})
    boosted = _fitted(AdaBoostClassifier(stump, **settings), problem)
    votes = 2 * boosted.estimator_weights_ / boosted.estimator_weights_.sum()
    leaves = [
        np.where(tree.tree_.value[:, 0].argmax(axis=1) == 1, vote, -vote)
        for tree, vote in zip(boosted.estimators_, votes, strict=False)  # it may have stopped early
    ]
    return Learned(export_trees(boosted.estimators_, leaves), boosted.decision_function)


def export_trees(estimators: Sequence[Any], leaf_values: Sequence[np.ndarray]) -> Forest:
    """Join scikit-learn's trees into a `Forest` with these values at their leaves."""
    trees = [estimator.tree_ for estimator in estimators]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])

    def joined(field: str) -> np.ndarray:
        return np.concatenate([getattr(tree, field) for tree in trees])

    # scikit-learn goes right above a float64 threshold: that is, from the next float32 on.
    exact = joined("threshold")
    rounded = exact.astype(np.float32)
    return Forest(
        base=0.0,
        roots=roots,
        left=among_all_nodes(joined("children_left"), roots),
        right=among_all_nodes(joined("children_right"), roots),
        feature=joined("feature").astype(np.int32),
        threshold=np.where(rounded > exact, rounded, np.nextafter(rounded, np.float32(np.inf))),
        missing_left=joined("missing_go_to_left").astype(bool),
        is_categorical=np.zeros(sum(sizes), bool),
        category_starts=np.zeros(sum(sizes) + 1, np.int64),
        categories=np.empty(0, np.int32),
        leaf_value=np.concatenate(leaf_values),
        cover=joined("weighted_n_node_samples").astype(np.float32),
    )


def _fitted(estimator: Any, problem: Problem) -> Any:
    rows = problem.fit
    # Given any weights, even all ones, a random forest draws different bootstrap samples.
    weight = None if (rows.weight == 1).all() else rows.weight
    return estimator.set_params(random_state=problem.seed).fit(rows.values, rows.label, weight)


def _vote_of(trees: Sequence[Any], estimator: Any) -> Learned:
    """Return a model whose margin is the trees' mean probability of the adverse label."""
    forest = export_trees(trees, [tree.tree_.value[:, 0, 1] / len(trees) for tree in trees])
    return Learned(forest, lambda values: estimator.predict_proba(values)[:, 1], scale="vote")
