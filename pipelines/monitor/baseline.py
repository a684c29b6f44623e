"""Histograms of a model's inputs and scores at training, against which drift is measured."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...udfs.encoding import Feature, encode
from ...udfs.models.network import Autoencoder
from ...udfs.scorer import Scorer

DECILES, QUINTILES = np.arange(1, 10) / 10, np.arange(1, 5) / 5
DOMINANT_SHARE = 0.5  # of the rows in one bin, above which the other rows are judged apart too
CATEGORY_BINS = 20  # the commonest categories have a bin each, and the rest share one
UNSEEN, MISSING = -2, -1  # the last two bins


@dataclass(frozen=True)
class Bins:
    """A histogram: of numbers between `edges`, or of categories by their `common` codes."""

    edges: list[float]
    common: list[int] | None
    counts: list[int]

    @classmethod
    def of(cls, values: np.ndarray, is_missing: np.ndarray, is_categorical: bool = False) -> Bins:
        known = values[~np.isnan(values)]
        if is_categorical:
            common = np.argsort(-np.bincount(known.astype(int)), kind="stable")[:CATEGORY_BINS]
            empty = cls([], common.tolist(), [])
        else:
            empty = cls(_edges(known).tolist(), None, [])
        return cls(empty.edges, empty.common, empty.count(values, is_missing).tolist())

    def count(self, values: np.ndarray, is_missing: np.ndarray) -> np.ndarray:
        """Return the number of values in each bin, followed by the unseen and the missing."""
        is_known = ~np.isnan(values)
        if self.common is None:
            bins, size = np.searchsorted(self.edges, values[is_known]), len(self.edges) + 1
        else:
            bins = pd.Index(self.common).get_indexer(values[is_known].astype(int).tolist()) + 1
            size = len(self.common) + 1
        unseen = (~is_known & ~is_missing).sum()
        return np.append(np.bincount(bins, minlength=size), [unseen, is_missing.sum()])


def _edges(values: np.ndarray) -> np.ndarray:
    """Return the deciles and, where one value is most of the rows, the others' quintiles too."""
    if not len(values):
        return values
    edges = np.quantile(values, DECILES, method="inverted_cdf")
    others = values[values != edges[len(edges) // 2]]
    if 0 < len(others) < (1 - DOMINANT_SHARE) * len(values):
        edges = np.append(edges, np.quantile(others, QUINTILES, method="inverted_cdf"))
    # A value that fills a bin gets one to itself, so that a shift either way shows.
    distinct, repeats = np.unique(edges, return_counts=True)
    return np.union1d(distinct, np.nextafter(distinct[repeats > 1].astype(float), -np.inf))


def column(feature: Feature, records: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return a feature's encoded values, and the mask of the records where it is missing."""
    return encode((feature,), records)[0].astype(float), pd.isna(records[feature.name].to_numpy())


def training_baseline(
    scorer: Scorer, records: pd.DataFrame, tested: pd.DataFrame, cumulative: Collection[str] = ()
) -> dict[str, Any]:
    """Return the histograms of each feature and of the score, and the counts of the flags.

    Scores come from the test rows alone, since a model is overconfident on the rows it fitted.
    So do the `cumulative` features, whose windows are not yet full in the earliest rows.
    """
    scores = scorer.score(tested)
    score = scores["margin" if isinstance(scorer.model, Autoencoder) else "probability"].to_numpy()
    features = {
        feature.name: _feature_bins(feature, tested if feature.name in cumulative else records)
        for feature in scorer.features
    }
    return _baseline(features, score, np.bincount(scores["flag"], minlength=2).tolist())


def batch_baseline(
    scorer: Scorer, sample: pd.DataFrame, scores: np.ndarray, flags: list[int]
) -> dict[str, Any]:
    """Do the same from a scored batch, for a model that was trained elsewhere."""
    return _baseline({f.name: _feature_bins(f, sample) for f in scorer.features}, scores, flags)


def _feature_bins(feature: Feature, records: pd.DataFrame) -> dict[str, Any]:
    return vars(Bins.of(*column(feature, records), feature.categories is not None))


def _baseline(features: dict[str, Any], scores: np.ndarray, flags: list[int]) -> dict[str, Any]:
    return {"features": features, "score": vars(Bins.of(scores, np.isnan(scores))), "flags": flags}
