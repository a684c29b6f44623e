"""From a model's margin to a probability, and from there to a flag."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .encoding import Feature, encode

# A forest's vote can be exactly 0 or 1, which has no log-odds.
VOTE_SMOOTHING = 0.005


def logistic(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.maximum(log_odds, -700)))


@dataclass(frozen=True)
class Calibration:
    """The population's log-odds are `slope * margin + offset`, a vote taken as its own log-odds."""

    slope: float = 1
    offset: float = 0
    is_vote: bool = False

    def log_odds(self, margin: np.ndarray) -> np.ndarray:
        if self.is_vote:
            margin = np.log((margin + VOTE_SMOOTHING) / (1 - margin + VOTE_SMOOTHING))
        return self.slope * margin + self.offset


@dataclass(frozen=True)
class Stake:
    """What an adverse outcome would lose: `share` times the columns, or `usual` if one is empty."""

    columns: tuple[Feature, ...]
    share: float = 1
    usual: float = 0

    def of(self, records: pd.DataFrame) -> np.ndarray:
        stakes = self.share * encode(self.columns, records).prod(axis=0, dtype=float)
        return np.where(np.isnan(stakes), self.usual, stakes)


@dataclass(frozen=True)
class Cutoff:
    """Flags a probability or, given a stake, an expected loss at or above the threshold."""

    threshold: float
    stake: Stake | None = None

    def flags(self, probability: np.ndarray, records: pd.DataFrame) -> np.ndarray:
        risk = probability * self.stake.of(records) if self.stake else probability
        return (risk >= self.threshold).astype(np.int32)
