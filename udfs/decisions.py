"""Turns a model's margin into a probability, and that into the chance of a flag."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from .encoding import Feature, encode

# A forest's vote can be exactly 0 or 1, and an error 0, which have no logarithm.
VOTE_SMOOTHING, LEAST_ERROR = 0.005, 1e-12
# What a model's margin is: anything like log-odds, a share from 0 to 1, or a squared error.
Scale = Literal["log_odds", "vote", "error"]


def logistic(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.maximum(log_odds, -700)))


@dataclass(frozen=True)
class Calibration:
    """The population's log-odds are `slope * margin + offset`, with the margin on a log scale."""

    slope: float = 1
    offset: float = 0
    scale: Scale = "log_odds"

    def log_odds(self, margin: np.ndarray) -> np.ndarray:
        if self.scale == "vote":
            margin = np.log((margin + VOTE_SMOOTHING) / (1 - margin + VOTE_SMOOTHING))
        elif self.scale == "error":
            margin = np.log(margin + LEAST_ERROR)
        return self.slope * margin + self.offset

    def probability(self, margin: np.ndarray) -> np.ndarray:
        return logistic(self.log_odds(margin))


@dataclass(frozen=True)
class Exposure:
    """The loss on an adverse outcome: `share` times the product of the columns.

    Where a column is null, it is `if_missing`.
    """

    columns: tuple[Feature, ...]
    share: float = 1
    if_missing: float = 0

    def of(self, records: pd.DataFrame) -> np.ndarray:
        exposures = self.share * encode(self.columns, records).prod(axis=0, dtype=float)
        return np.where(np.isnan(exposures), self.if_missing, exposures)


@dataclass(frozen=True)
class Cutoff:
    """Flags a value at or above the threshold. An expected loss needs the exposure."""

    threshold: float
    on: Literal["probability", "expected_loss", "anomaly_score", "votes"] = "probability"
    exposure: Exposure | None = None


@dataclass(frozen=True, eq=False)
class RandomThresholds:
    """A randomised rule: each threshold on the probability applies with a given chance."""

    thresholds: np.ndarray
    chances: np.ndarray

    def chance(self, probability: np.ndarray) -> np.ndarray:
        total = np.zeros(len(probability))
        for threshold, chance in zip(self.thresholds, self.chances, strict=True):
            total += chance * (probability >= threshold)
        return total


@dataclass(frozen=True)
class RandomDraw:
    """Defines each record's random number from 0 to 1, as a hash of the seed and the columns."""

    seed: int
    columns: tuple[Feature, ...]
