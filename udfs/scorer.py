"""A trained model as it is evaluated, stored and shipped."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .decisions import Calibration, Cutoff, Exposure, RandomDraw, RandomThresholds
from .encoding import Feature, encode
from .models.ensemble import Ensemble
from .models.forest import Forest
from .models.kernel_machine import KernelMachine
from .models.linear import Linear
from .models.network import Autoencoder, Network
from .steps import Step, prepared

Model = Forest | Linear | KernelMachine | Network | Autoencoder | Ensemble
# One-hot columns can number thousands, so only so many records are prepared at a time.
PREPARED_AT_ONCE = 4096
DECISION_DRAW = (
    "_decision_draw"  # the column that a scorer with a random_draw is sent beside its inputs
)
REFERENCE, PROTECTED, NEITHER = 0, 1, 2


@dataclass(frozen=True)
class GroupPair:
    """For a mitigation that needs the group: how the records of each side are scored instead."""

    group: Feature  # its first category is the reference group, and the rest are protected
    scorers: tuple[Scorer, ...]  # for REFERENCE and for PROTECTED


def side_of(group: Feature, records: pd.DataFrame) -> np.ndarray:
    position = encode((group,), records)[0]
    return np.where(np.isnan(position), NEITHER, position > 0)


@dataclass(frozen=True, eq=False)
class Scorer:
    """Everything between a record and its decision."""

    features: tuple[Feature, ...]
    steps: tuple[Step, ...]
    model: Model
    calibration: Calibration | None  # None if there were no labels to learn it from
    cutoff: Cutoff | RandomThresholds
    baseline_row: np.ndarray | None = (
        None  # the average row that reasons compare with; see attribution.py
    )
    group_pair: GroupPair | None = None
    random_draw: RandomDraw | None = None

    @property
    def exposure(self) -> Exposure | None:
        """The one that its decisions depend on."""
        return self.cutoff.exposure if isinstance(self.cutoff, Cutoff) else None

    @property
    def inputs(self) -> tuple[Feature, ...]:
        """The columns that it is sent."""
        group = (self.group_pair.group,) if self.group_pair else ()
        read = (*self.features, *(self.exposure.columns if self.exposure else ()), *group)
        return tuple({feature.name: feature for feature in read}.values())

    def margin(self, records: pd.DataFrame) -> np.ndarray:
        margin = np.empty(len(records))
        for scorer, rows in self.by_side(records):
            margin[rows] = scorer.over_blocks(scorer.model.margin, records.iloc[rows])
        return margin

    def probability(self, records: pd.DataFrame) -> np.ndarray:
        """The chance of the adverse event in the population."""
        return self._calibrated(self.margin(records))

    def score(self, records: pd.DataFrame) -> pd.DataFrame:
        """Each record's `margin`, `probability`, `chance` of a flag, and `flag`."""
        margin, chance = self.margin(records), np.empty(len(records))
        probability = self._calibrated(margin)
        for scorer, rows in self.by_side(records):
            chance[rows] = scorer._chance(records.iloc[rows], margin[rows], probability[rows])
        flag = (records[DECISION_DRAW].to_numpy() < chance if self.random_draw else chance).astype(
            np.int32
        )
        scores = {"margin": margin, "probability": probability, "chance": chance, "flag": flag}
        return pd.DataFrame(scores)

    def by_side(self, records: pd.DataFrame) -> Iterator[tuple[Scorer, slice | np.ndarray]]:
        """Each scorer with the positions of its records. Those of neither side stay with this."""
        if not self.group_pair:
            yield self, slice(None)
            return
        side = side_of(self.group_pair.group, records)
        for position, scorer in enumerate([*self.group_pair.scorers, self]):
            if len(rows := np.flatnonzero(side == position)):
                yield scorer, rows

    def over_blocks(
        self,
        compute: Callable[[np.ndarray], np.ndarray],
        records: pd.DataFrame,
        steps: int | None = None,
    ) -> np.ndarray:
        """Compute on the records as they are after the first so many steps, or after all."""
        cuts = range(PREPARED_AT_ONCE, len(records), PREPARED_AT_ONCE) if self.steps else ()
        blocks = np.split(encode(self.features, records), list(cuts), axis=1)
        return np.hstack([compute(prepared(self.steps[:steps], block)) for block in blocks])

    def _calibrated(self, margin: np.ndarray) -> np.ndarray:
        return self.calibration.probability(margin) if self.calibration else margin * np.nan

    def _chance(
        self, records: pd.DataFrame, margin: np.ndarray, probability: np.ndarray
    ) -> np.ndarray:
        cutoff = self.cutoff
        if isinstance(cutoff, RandomThresholds):
            return cutoff.chance(probability)
        if cutoff.on == "votes" and isinstance(self.model, Ensemble):
            votes = self.over_blocks(self.model.votes, records)
            return votes if self.random_draw else votes >= cutoff.threshold
        if cutoff.exposure:
            return probability * cutoff.exposure.of(records) >= cutoff.threshold
        return (margin if cutoff.on == "anomaly_score" else probability) >= cutoff.threshold
