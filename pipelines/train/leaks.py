"""Refuses features that give the label away, as those filled in after the outcome do."""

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
# A feature marks a label if it has one value for the other label, and departs from that so many
# times more often for this one. For the adverse label, this share of the departures is adverse.
MARKING_RATIO, MARKING_PRECISION, FEWEST_MARKED = 20, 0.95, 10
# The share of each label's rows that such features may mark together. Honest ones often rule an
# adverse outcome out, as a kind of payment that cannot be fraud does, but seldom make it certain.
MOST_MARKED = 0.9, 0.25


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
    leaks = leaks or _joint_leaks(task, encoding.features, encoding.rows(fold.training))
    if leaks:
        raise InputError(
            f"The label is given away by {'; '.join(leaks)}. If a column is filled in after the "
            "outcome, put it in features.exclude; if it is known before, in features.allow_leak."
        )


def _joint_leaks(task: Task, features: tuple[Feature, ...], rows: Matrix) -> list[str]:
    """Describe the features that each mark some of one label's rows, if together they mark many."""
    leaks = []
    for label, outcome in enumerate(("favourable", "adverse")):
        names, is_marked = [], np.zeros(len(rows), bool)
        for position, feature in enumerate(features):
            if feature.name in task.features.allow_leak:
                continue
            if (marked := _marked_rows(rows.values[:, position], rows, label)) is not None:
                names.append(f'"{feature.name}"')
                is_marked |= marked
        share = is_marked[rows.label == label].mean()
        if share >= MOST_MARKED[label]:
            leaks.append(
                f"{', '.join(names)}: other than the usual value almost only in {outcome} rows, "
                f"and so in {share:.0%} of those"
            )
    return leaks


def _marked_rows(column: np.ndarray, rows: Matrix, label: int) -> np.ndarray | None:
    """Return the rows that depart from the other label's one value, if they mark this label."""
    column, is_label = np.nan_to_num(column, nan=np.inf), rows.label == label
    departs = column != np.quantile(column[~is_label], 0.5, method="lower")
    rate, other_rate = departs[is_label].mean(), departs[~is_label].mean()
    if departs[is_label].sum() < FEWEST_MARKED or rate < MARKING_RATIO * other_rate:
        return None
    precision = np.average(is_label[departs], weights=rows.sampling_weight[departs])
    return departs if precision >= MARKING_PRECISION else None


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
