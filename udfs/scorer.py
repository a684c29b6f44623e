"""A trained model as it is evaluated, stored and shipped."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .encoding import Feature, encode
from .models.forest import Forest


@dataclass(frozen=True)
class Scorer:
    """Everything between a record and its decision."""

    features: tuple[Feature, ...]
    model: Forest
    offset: float  # added to the log-odds, to undo the sampling
    threshold: float

    def probability(self, records: pd.DataFrame) -> np.ndarray:
        """The chance of the adverse event in the population."""
        return logistic(self.model.margin(encode(self.features, records)) + self.offset)

    def score(self, records: pd.DataFrame) -> pd.DataFrame:
        """`probability` and `flag` for each record."""
        probability = self.probability(records)
        flag = (probability >= self.threshold).astype(np.int32)
        return pd.DataFrame({"probability": probability, "flag": flag})


def logistic(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.maximum(log_odds, -700)))
