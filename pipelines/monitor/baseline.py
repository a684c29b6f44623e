"""What a model's inputs and scores looked like at training, as counts in bins fixed then."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...udfs.encoding import Feature, encode
from ...udfs.models.network import Autoencoder
from ...udfs.scorer import Scorer

DECILES = np.arange(1, 10) / 10
OWN_BINS = 20  # for the commonest categories; the rest share one
UNSEEN, MISSING = -2, -1  # the last two bins


@dataclass(frozen=True)
class Bins:
    """Between `edges` or, for categories, one for each of the `common` codes."""

    edges: list[float]
    common: list[int] | None
    counts: list[int]

    @classmethod
    def of(cls, values: np.ndarray, is_missing: np.ndarray, is_categorical: bool = False) -> Bins:
        known = values[~np.isnan(values)]
        if is_categorical:
            common = np.argsort(-np.bincount(known.astype(int)), kind="stable")[:OWN_BINS]
            empty = cls([], common.tolist(), [])
        else:
            edges = np.quantile(known, DECILES, method="inverted_cdf") if len(known) else []
            # A value that fills a decile gets a bin to itself, so that a shift either way shows.
            distinct, repeats = np.unique(edges, return_counts=True)
            just_below = np.nextafter(distinct[repeats > 1].astype(float), -np.inf)
            empty = cls(np.union1d(distinct, just_below).tolist(), None, [])
        return cls(empty.edges, empty.common, empty.count(values, is_missing).tolist())

    def count(self, values: np.ndarray, is_missing: np.ndarray) -> np.ndarray:
        is_known = ~np.isnan(values)
        if self.common is None:
            bins, size = np.searchsorted(self.edges, values[is_known]), len(self.edges) + 1
        else:
            bins = pd.Index(self.common).get_indexer(values[is_known].astype(int).tolist()) + 1
            size = len(self.common) + 1
        unseen = (~is_known & ~is_missing).sum()
        return np.append(np.bincount(bins, minlength=size), [unseen, is_missing.sum()])


def column(feature: Feature, records: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """As the model reads it, and where it is empty."""
    return encode((feature,), records)[0].astype(float), pd.isna(records[feature.name].to_numpy())


def training_baseline(
    scorer: Scorer, records: pd.DataFrame, tested: pd.DataFrame, cumulative: Collection[str] = ()
) -> dict[str, Any]:
    """Scores come from the test rows alone, since those that were fitted are scored too boldly.

    So do the `cumulative` features, whose windows are not yet full in the earliest rows.
    """
    scores = scorer.score(tested)
    score = scores["margin" if isinstance(scorer.model, Autoencoder) else "probability"].to_numpy()
    return {
        "features": {
            feature.name: vars(
                Bins.of(
                    *column(feature, tested if feature.name in cumulative else records),
                    feature.categories is not None,
                )
            )
            for feature in scorer.features
        },
        "score": vars(Bins.of(score, np.isnan(score))),
        "flags": np.bincount(scores["flag"], minlength=2).tolist(),
    }
