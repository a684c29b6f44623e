"""Fits the steps between the encoded features and the model, on the fit rows alone."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFE, r_regression
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from ...udfs.encoding import Feature
from ...udfs.models.linear import Linear
from ...udfs.steps import Keep, Logarithm, Rescale, Step, UnitLength
from ..errors import InputError
from ..task.recipe import Preparation
from .imputation import fit_densify

DEFAULT_KEPT_COLUMNS = 20


class Needs(NamedTuple):
    """What a method requires of its input."""

    dense: bool
    scaling: bool


@dataclass
class Prepared:
    """The steps so far, and the fit rows after them: one row per column, as steps take them."""

    values: np.ndarray
    names: list[str]
    is_categorical: list[bool]
    steps: list[Step] = field(default_factory=list)

    def add(self, step: Step, names: list[str] | None = None) -> None:
        self.steps.append(step)
        self.values = step.apply(self.values)
        if names is not None:
            self.names, self.is_categorical = names, [False] * len(names)

    def keep(self, positions: np.ndarray) -> None:
        self.add(Keep(np.sort(positions)), [self.names[index] for index in np.sort(positions)])


def needs_dense(settings: Preparation, needs: Needs) -> bool:
    """Return whether the method, or any step that the task asks for, needs a dense matrix."""
    dense_settings = settings.model_dump(exclude={"log", "pool_above"}, exclude_defaults=True)
    return needs.dense or bool(dense_settings)


def prepare(
    features: tuple[Feature, ...],
    values: np.ndarray,
    label: np.ndarray,
    settings: Preparation,
    needs: Needs,
    seed: int,
) -> Prepared:
    """Fit the logarithm, imputation, scaling, selection and PCA that apply, in that order."""
    names = [feature.name for feature in features]
    prepared = Prepared(values, names, [bool(feature.categories) for feature in features])
    if settings.log:
        prepared.add(Logarithm(np.array([names.index(name) for name in settings.log])))
    if not needs_dense(settings, needs):
        return prepared
    dense = fit_densify(features, prepared.values, settings.impute or "median", seed)
    unnamed = [""] * (len(dense.gaps) + len(dense.codes))
    prepared.add(dense, [*(names[position] for position in dense.numbers), *unnamed])
    if not len(prepared.values):
        raise InputError("No feature has values that are common enough to learn from.")
    default_scaling = ("standard",) if needs.scaling or settings.components else ()
    for scaling in settings.scale or default_scaling:
        prepared.add(fit_scaling(scaling, prepared.values))
    if settings.max_correlation:
        prepared.keep(_uncorrelated(prepared.values, settings.max_correlation))
    count = settings.keep or DEFAULT_KEPT_COLUMNS
    if settings.select and count < len(prepared.values):
        prepared.keep(_selected(prepared.values, label, settings.select, count))
    if settings.components:
        prepared.add(_projection(prepared.values, settings.components), [""] * settings.components)
    return prepared


def fit_scaling(name: str, values: np.ndarray) -> Rescale | UnitLength:
    if name == "unit_length":
        return UnitLength()
    scaler: Any = (MinMaxScaler() if name == "min_max" else StandardScaler()).fit(values.T)
    if name == "min_max":
        return Rescale(scaler.scale_, scaler.min_)
    return Rescale(1 / scaler.scale_, -scaler.mean_ / scaler.scale_)


def _uncorrelated(values: np.ndarray, limit: float) -> np.ndarray:
    """Return the columns to keep: of each pair that correlates by `limit` or more, the first."""
    with np.errstate(invalid="ignore", divide="ignore"):  # a constant correlates with nothing
        is_correlated = np.abs(np.atleast_2d(np.corrcoef(values))) >= limit
    kept: list[int] = []
    for position in range(len(values)):
        if not is_correlated[position, kept].any():
            kept.append(position)
    return np.array(kept)


def _selected(values: np.ndarray, label: np.ndarray, method: str, count: int) -> np.ndarray:
    """Return up to `count` columns, by recursive elimination, by correlation or by the lasso."""
    rows = fit_scaling("standard", values).apply(values).T
    if method == "wrapper":
        eliminator = RFE(
            LogisticRegression(max_iter=300), n_features_to_select=count, step=1 + len(values) // 10
        )
        return np.flatnonzero(eliminator.fit(rows, label).support_)
    if method == "filter":
        return np.argsort(-np.abs(r_regression(rows, label)), kind="stable")[:count]
    lasso = LogisticRegression(l1_ratio=1, C=0.1, solver="liblinear", random_state=0)
    strength = np.abs(lasso.fit(rows, label).coef_[0])
    return np.argsort(-strength, kind="stable")[: np.clip(np.count_nonzero(strength), 1, count)]


def _projection(values: np.ndarray, components: int) -> Linear:
    if components > min(values.shape):
        raise InputError(f"prepare.components: the fit rows allow {min(values.shape)} at most.")
    pca: Any = PCA(components, svd_solver="covariance_eigh").fit(values.T)
    return Linear(pca.components_, -pca.components_ @ pca.mean_)
