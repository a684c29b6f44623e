"""Rebalances the fit rows with imbalanced-learn. Calibration undoes its effect on probabilities."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...udfs.encoding import Feature
from ..errors import InputError
from ..stats.matrix import Matrix
from ..task.recipe import Imbalance
from .imputation import fit_densify

# Their time grows with the product of the two classes' sizes.
MOST_ROWS = {"cluster_centroids": 20_000, "near_miss": 100_000}
DENSE = ("smote", "cluster_centroids", "near_miss")


def rebalanced(
    rows: Matrix, features: tuple[Feature, ...], settings: Imbalance, seed: int
) -> Matrix:
    """Return the rows with the rare class at the asked ratio. They keep NaNs and category codes."""
    counts = np.bincount(rows.label, minlength=2)
    if settings.name == "none" or int(settings.ratio * counts.max()) <= counts.min():
        return rows
    if settings.name == "class_weight":
        rare_weight = settings.ratio * counts.max() / counts.min()
        return replace(rows, weight=np.where(rows.label == counts.argmin(), rare_weight, 1.0))
    if settings.name in ("smote", "near_miss") and counts.min() <= settings.neighbours:
        raise InputError(
            f"imbalance: {settings.name} needs over {settings.neighbours} fit rows of each class, "
            f"and one has {counts.min()}."
        )
    sampler = _sampler(settings, seed)
    if settings.name not in DENSE:
        sampler.fit_resample(np.zeros((len(rows.label), 1)), rows.label)
    else:
        space = _Space(features, rows.values)
        points, label = sampler.fit_resample(space.points, rows.label)
        if settings.name != "near_miss":
            is_synthetic = np.arange(len(label)) >= len(rows.label)
            is_kept = np.ones(len(rows.label), bool)
            if settings.name == "cluster_centroids":
                is_synthetic, is_kept = label == counts.argmax(), rows.label == counts.argmin()
            return rows.take(is_kept) + Matrix.of(
                space.encoded(points[is_synthetic]), label[is_synthetic]
            )
    return rows.take(sampler.sample_indices_)


def _sampler(settings: Imbalance, seed: int) -> Any:
    from imblearn import over_sampling, under_sampling
    from sklearn.cluster import MiniBatchKMeans

    ratio: Any = {"sampling_strategy": settings.ratio}
    seeded: Any = {**ratio, "random_state": seed}
    match settings.name:
        case "random_over":
            return over_sampling.RandomOverSampler(**seeded)
        case "random_under":
            return under_sampling.RandomUnderSampler(**seeded)
        case "smote":
            return over_sampling.SMOTE(k_neighbors=settings.neighbours, **seeded)
        case "near_miss":
            neighbours = {"version": settings.version, "n_neighbors": settings.neighbours}
            return under_sampling.NearMiss(**neighbours, **ratio)
        case _:
            clusters = MiniBatchKMeans(init="random", batch_size=4096, max_iter=20)
            return under_sampling.ClusterCentroids(estimator=clusters, voting="soft", **seeded)


class _Space:
    """Converts rows to scaled one-hot points, where distances make sense, and points back to rows.

    A point between two rows takes the category and the missing values of the nearer one.
    """

    def __init__(self, features: tuple[Feature, ...], values: np.ndarray) -> None:
        self.width, self.dense = len(features), fit_densify(features, values.T, "median")
        self.points = self.dense.apply(values.T).T
        numbers = self.points[:, : len(self.dense.numbers)]
        self.spread = np.where(numbers.std(axis=0) > 0, numbers.std(axis=0), 1)
        numbers /= self.spread

    def encoded(self, points: np.ndarray) -> np.ndarray:
        dense = self.dense
        numbers, missing_indicators, categories = np.split(
            points, np.cumsum([len(dense.numbers), len(dense.gaps)]), 1
        )
        values = np.full((len(points), self.width), np.nan, np.float32)
        values[:, dense.numbers] = numbers * self.spread
        values[:, dense.gaps] = np.where(missing_indicators > 0.5, np.nan, values[:, dense.gaps])
        for position in np.unique(dense.categorical):
            one_hot = categories[:, dense.categorical == position]
            is_missing = 1 - one_hot.sum(axis=1) > one_hot.max(axis=1)
            values[:, position] = np.where(is_missing, np.nan, one_hot.argmax(axis=1))
        return values
