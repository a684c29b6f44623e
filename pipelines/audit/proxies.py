"""Detects proxies: how well the features predict a record's group, on held-out rows."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import xgboost
from sklearn.metrics import roc_auc_score

from ...udfs.encoding import Feature, encode
from ..records.features import declared_features, learn_categories
from ..stats.intervals import Estimate, auc_error
from ..stats.matrix import Matrix
from ..task import Task
from .sampled import Pair, pair_rows

MOST_ROWS = 20_000
BINS = 10


def proxy_rows(task: Task, sample: pd.DataFrame, pairs: Sequence[Pair]) -> Iterator[pa.Table]:
    """Yield the audit rows for the ROC AUC of all features together, and of each alone."""
    features = learn_categories(declared_features(task), sample)
    values, by_metric = encode(features, sample).T, {}
    for pair in pairs:
        if min(pair.in_group.sum(), pair.in_reference.sum()) < max(task.audit.min_rows, 4):
            continue
        rows = (
            Matrix.of(values, pair.in_group.astype(int))
            .take(pair.in_group | pair.in_reference)
            .at_most(MOST_ROWS)
        )
        aucs = {
            f"proxy_auc:{n}": auc
            for n, auc in feature_aucs(features, rows.values, rows.label).items()
        }
        for name, auc in {"proxy_auc": _joint_auc(features, rows), **aucs}.items():
            by_metric.setdefault(name, []).append((pair, _with_interval(auc, rows.label)))
    for name, measured in by_metric.items():
        yield pair_rows(task, "observed", None, name, measured)


def feature_aucs(
    features: Sequence[Feature], values: np.ndarray, is_member: np.ndarray
) -> dict[str, float]:
    """Return each feature's ROC AUC for group membership, by two-fold cross-validation.

    A row's score is the share of members in its category or decile, in the other fold.
    """
    by_feature = {}
    for feature, column in zip(features, values.T, strict=True):
        if feature.categories is None and not np.isnan(column).all():
            edges = np.unique(np.nanquantile(column, np.arange(BINS) / BINS))
            column = np.where(np.isnan(column), np.nan, np.searchsorted(edges, column))
        bins, aucs = np.nan_to_num(column + 1).astype(int), []
        for is_test in _halves(is_member):
            members = np.bincount(bins[~is_test], is_member[~is_test], minlength=bins.max() + 1)
            rows = np.bincount(bins[~is_test], minlength=bins.max() + 1)
            shares = (members + is_member.mean()) / (rows + 1)
            aucs.append(roc_auc_score(is_member[is_test], shares[bins[is_test]]))
        by_feature[feature.name] = float(np.mean(aucs))
    return by_feature


def _joint_auc(features: Sequence[Feature], rows: Matrix) -> float:
    """Return the two-fold ROC AUC of XGBoost predicting the group from all the features."""
    types, aucs = ["c" if feature.categories else "q" for feature in features], []
    for is_test in _halves(rows.label):
        training = xgboost.DMatrix(
            rows.values[~is_test],
            rows.label[~is_test],
            feature_types=types,
            enable_categorical=True,
        )
        settings = {"objective": "binary:logistic", "max_depth": 3, "eta": 0.1, "lambda": 10}
        predictions = xgboost.train(settings, training, 100).inplace_predict(rows.values[is_test])
        aucs.append(roc_auc_score(rows.label[is_test], predictions))
    return float(np.mean(aucs))


def _halves(is_member: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the masks of two folds, stratified by membership."""
    is_odd = np.where(is_member, np.cumsum(is_member), np.cumsum(1 - is_member)) % 2 == 1
    return is_odd, ~is_odd


def _with_interval(auc: float, is_member: np.ndarray) -> Estimate:
    error = auc_error(auc, *np.bincount(is_member).tolist())
    return Estimate(*np.clip(Estimate.normal(auc, error), 0, 1))
