"""A trained model as it is evaluated, stored and shipped."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .decisions import Calibration, Cutoff, logistic
from .encoding import Feature, encode
from .models.forest import Forest
from .models.kernel_machine import KernelMachine
from .models.linear import Linear
from .steps import Step, prepared

Model = Forest | Linear | KernelMachine
# One-hot columns can number thousands, so only so many records are prepared at a time.
PREPARED_AT_ONCE = 4096


@dataclass(frozen=True)
class Scorer:
    """Everything between a record and its decision."""

    features: tuple[Feature, ...]
    steps: tuple[Step, ...]
    model: Model
    calibration: Calibration
    cutoff: Cutoff

    @property
    def inputs(self) -> tuple[Feature, ...]:
        """The columns that it reads."""
        at_stake = self.cutoff.stake.columns if self.cutoff.stake else ()
        return tuple(dict.fromkeys([*self.features, *at_stake]))

    def margin(self, records: pd.DataFrame) -> np.ndarray:
        features = encode(self.features, records)
        cuts = range(PREPARED_AT_ONCE, len(records), PREPARED_AT_ONCE) if self.steps else ()
        blocks = np.split(features, list(cuts), axis=1)
        return np.concatenate([self.model.margin(prepared(self.steps, block)) for block in blocks])

    def probability(self, records: pd.DataFrame) -> np.ndarray:
        """The chance of the adverse event in the population."""
        return logistic(self.calibration.log_odds(self.margin(records)))

    def score(self, records: pd.DataFrame) -> pd.DataFrame:
        """`probability` and `flag` for each record."""
        probability = self.probability(records)
        flag = self.cutoff.flags(probability, records)
        return pd.DataFrame({"probability": probability, "flag": flag})
