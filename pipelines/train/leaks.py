"""Refuses a feature that alone gives the label away, as one filled in after the outcome does."""

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from ...udfs.encoding import Feature
from ..errors import InputError
from ..stats.matrix import Matrix
from ..task import Task
from .folds import Fold
from .problem import Encoding

# Limits on the ROC AUC. Legitimate features reach 0.95 by value, but seldom by being missing.
BY_VALUE, BY_BEING_MISSING = 0.99, 0.95
FEWEST_OF_A_CLASS = 20
CHECKED_ROWS = 20_000


def refuse_leaks(task: Task, fold: Fold) -> None:
    """Raise if a feature leaks in both the fit and the validation rows.

    Both are needed, so that chance in a small set is not taken for a leak.
    """
    if np.bincount(fold.fit.label, minlength=2).min() < FEWEST_OF_A_CLASS:
        return
    encoding, leaks = Encoding.learn(task, fold.fit), []
    fit, held = (encoding.rows(part).at_most(CHECKED_ROWS) for part in (fold.fit, fold.validation))
    parts = fit, held
    for position, feature in enumerate(encoding.features):
        if feature.name in task.features.allow_leak:
            continue
        columns = [part.values[:, position] for part in parts]
        auc = min(map(_auc_of_missingness, columns, parts, strict=True))
        if auc >= BY_BEING_MISSING:
            leaks.append(f'"{feature.name}", by being missing (ROC AUC {auc:.3f})')
            continue
        auc = _auc_alone(feature, columns, parts)
        if auc >= BY_VALUE:
            leaks.append(f'"{feature.name}" (ROC AUC {auc:.3f})')
    if leaks:
        raise InputError(
            f"The label is given away by {'; '.join(leaks)}. If a column is filled in after the "
            "outcome, put it in features.exclude; if it is known before, in features.allow_leak."
        )


def _auc_of_missingness(column: np.ndarray, part: Matrix) -> float:
    favourable, adverse = np.bincount(part.label, np.isnan(column)) / np.bincount(part.label)
    return (1 + abs(adverse - favourable)) / 2


def _auc_alone(feature: Feature, columns: list[np.ndarray], parts: tuple[Matrix, Matrix]) -> float:
    """Return the lower of the two parts' ROC AUCs for a four-leaf tree on this one feature."""
    label = parts[0].label
    if feature.categories:
        slots = feature.codes + 1
        codes = [np.nan_to_num(column, nan=slots - 1).astype(int) for column in columns]
        sizes = np.bincount(codes[0], minlength=slots)
        rates = np.bincount(codes[0], label, minlength=slots) / np.maximum(sizes, 1)
        columns = [rates[part_codes] for part_codes in codes]
    tree = DecisionTreeClassifier(max_leaf_nodes=4, class_weight="balanced", random_state=0)
    tree.fit(columns[0][:, None], label)
    scores = [np.asarray(tree.predict_proba(column[:, None]))[:, 1] for column in columns]
    return min(
        float(roc_auc_score(part.label, score)) for part, score in zip(parts, scores, strict=True)
    )
