"""A stored scorecard as people read it: each feature's bins, and their points."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...udfs.encoding import Feature
from ...udfs.models.scorecard import Characteristic, Scorecard
from ...udfs.policy import Points
from ..stats.binning import information_value, weight_of_evidence
from .versions import ModelVersion


@dataclass(frozen=True)
class Bin:
    """An interval from `low` to under `high`, some `categories`, a special code, or all else."""

    kind: str  # `interval`, `categories`, `special` or `missing`
    low: float | None
    high: float | None
    categories: tuple[str, ...]
    points: float
    share: float  # of the training records
    adverse_rate: float | None
    weight_of_evidence: float | None

    @property
    def name(self) -> str:
        if self.kind != "interval":
            prefix = "special code " if self.kind == "special" else ""
            return prefix + ", ".join(self.categories) or "missing"
        low, high = (f"{edge:,.10g}" if edge is not None else "" for edge in (self.low, self.high))
        if low:
            return f"{low} to under {high}" if high else f"{low} and over"
        return f"under {high}" if high else "any value"


@dataclass(frozen=True)
class Scored:
    feature: Feature
    special: Feature | None  # that holds its special codes
    bins: list[Bin]  # the last is for missing values, and for categories that it does not know
    information_value: float


@dataclass(frozen=True)
class PointsTable:
    scale: Points
    features: list[Scored]

    @property
    def range(self) -> tuple[float, float]:
        points = [[bin.points for bin in scored.bins] for scored in self.features]
        return sum(map(min, points)), sum(map(max, points))


def points_table(model: ModelVersion) -> PointsTable | None:
    """Return None unless the version is a scorecard. Its base points are shared out evenly."""
    scorer, scale = model.decider.scorer, model.decider.policy.scale
    card, curve = scorer.model, scorer.calibration
    if not (isinstance(card, Scorecard) and card.characteristics and scale and curve):
        return None
    factor = scale.double / math.log(2)
    base = scale.points - factor * (math.log(scale.odds) + curve.slope * card.base + curve.offset)
    features = []
    for part in card.characteristics:
        feature = scorer.features[part.cells.position]
        special = None if part.cells.special is None else scorer.features[part.cells.special]
        points = base / len(card.characteristics) - factor * curve.slope * part.effects
        bins = list(_bins(part, feature, special, points))
        features.append(Scored(feature, special, bins, information_value(part.counts)))
    return PointsTable(scale, features)


def _bins(
    part: Characteristic, feature: Feature, special: Feature | None, points: np.ndarray
) -> Iterator[Bin]:
    if part.cells.edges is None:
        names = np.array(feature.categories, object)
        groups = (tuple(names[part.bins[:-1] == bin]) for bin in range(part.bins[-1]))
        kinds = [("categories", None, None, group) for group in groups]
    else:
        edges = [None, *(float(str(edge)) for edge in part.cells.edges), None]
        kinds = [("interval", low, high, ()) for low, high in pairwise(edges)]
        kinds += [
            ("special", None, None, (code,)) for code in (special and special.categories) or ()
        ]
    sizes, evidence = part.counts.sum(axis=1), weight_of_evidence(part.counts)
    for at, kind in enumerate([*kinds, ("missing", None, None, ())]):
        yield Bin(
            *kind,
            points=float(points[at]),
            share=float(sizes[at] / sizes.sum()),
            adverse_rate=float(part.counts[at, 1] / sizes[at]) if sizes[at] else None,
            weight_of_evidence=None if np.isnan(evidence[at]) else float(evidence[at]),
        )
