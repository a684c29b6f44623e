"""A trained model as it is evaluated, stored and shipped."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .decisions import Calibration, Cutoff, Exposure, RandomDraw, RandomThresholds
from .encoding import Feature, encode
from .models.ensemble import Ensemble, Model
from .steps import Step, prepared

# One-hot columns can number thousands, so only so many records are prepared at a time.
PREPARED_AT_ONCE = 4096
# The column of random numbers that a scorer with a `random_draw` is sent beside its inputs.
DECISION_DRAW = "_decision_draw"
# A column that any scorer may be sent: the flag that a rule gives, or null where none holds.
RULE_FLAG = "_rule_flag"
REFERENCE, PROTECTED, NEITHER = 0, 1, 2


@dataclass(frozen=True)
class GroupPair:
    """A scorer for each group, for mitigations that use the group at decision time."""

    group: Feature  # its first category is the reference group, and the rest are protected
    scorers: tuple[Scorer, ...]  # for REFERENCE and for PROTECTED


def side_of(group: Feature, records: pd.DataFrame) -> np.ndarray:
    """Return REFERENCE, PROTECTED or NEITHER for each record."""
    position = encode((group,), records)[0]
    return np.where(np.isnan(position), NEITHER, position > 0)


def part_of(records: pd.DataFrame, rows: slice | np.ndarray) -> pd.DataFrame:
    return records if isinstance(rows, slice) else records.iloc[rows]


@dataclass(frozen=True, eq=False)
class Scorer:
    """Everything between a record and its decision."""

    features: tuple[Feature, ...]
    steps: tuple[Step, ...]
    model: Model
    calibration: Calibration | None  # None if there were no labels to learn it from
    cutoff: Cutoff | RandomThresholds
    baseline_row: np.ndarray | None = None  # the average row, which attribution.py compares with
    group_pair: GroupPair | None = None
    random_draw: RandomDraw | None = None

    @property
    def exposure(self) -> Exposure | None:
        """The exposure that the decisions depend on, if any."""
        return self.cutoff.exposure if isinstance(self.cutoff, Cutoff) else None

    @property
    def inputs(self) -> tuple[Feature, ...]:
        """The columns that the scorer reads: its features, its exposure and its group."""
        columns = list(self.features)
        if self.exposure:
            columns += self.exposure.columns
        if self.group_pair:
            columns.append(self.group_pair.group)
        return tuple({column.name: column for column in columns}.values())

    def margin(self, records: pd.DataFrame) -> np.ndarray:
        margin = np.empty(len(records))
        for scorer, rows in self.by_group(records):
            margin[rows] = scorer.over_blocks(scorer.model.margin, part_of(records, rows))
        return margin

    def probability(self, records: pd.DataFrame) -> np.ndarray:
        """Return each record's calibrated probability of the adverse event."""
        return self._calibrated(self.margin(records))

    def score(self, records: pd.DataFrame) -> pd.DataFrame:
        """Return each record's `margin`, `probability`, `chance` of a flag, and `flag`.

        `model_flag` is the flag that it would get with no rules.
        """
        margin, chance = self.margin(records), np.empty(len(records))
        probability = self._calibrated(margin)
        for scorer, rows in self.by_group(records):
            chance[rows] = scorer._chance(part_of(records, rows), margin[rows], probability[rows])
        is_flagged = records[DECISION_DRAW].to_numpy() < chance if self.random_draw else chance
        flag = model_flag = is_flagged.astype(np.int32)
        if RULE_FLAG in records:
            by_rule = records[RULE_FLAG].to_numpy(float, na_value=np.nan)
            flag = np.where(np.isnan(by_rule), model_flag, by_rule).astype(np.int32)
        scores = {"margin": margin, "probability": probability, "chance": chance}
        return pd.DataFrame(scores | {"flag": flag, "model_flag": model_flag}, copy=False)

    def by_group(self, records: pd.DataFrame) -> Iterator[tuple[Scorer, slice | np.ndarray]]:
        """Yield each group's scorer with its records' positions. This one scores the rest."""
        if not self.group_pair:
            yield self, slice(None)
            return
        groups = side_of(self.group_pair.group, records)
        for group, scorer in enumerate([*self.group_pair.scorers, self]):
            rows = np.flatnonzero(groups == group)
            if len(rows):
                yield scorer, rows

    def over_blocks(
        self,
        compute: Callable[[np.ndarray], np.ndarray],
        records: pd.DataFrame,
        steps: int | None = None,
    ) -> np.ndarray:
        """Apply `compute` to blocks of records, prepared by the first `steps` steps or by all."""
        cuts = range(PREPARED_AT_ONCE, len(records), PREPARED_AT_ONCE) if self.steps else ()
        blocks = np.split(encode(self.features, records), list(cuts), axis=1)
        return np.hstack([compute(prepared(self.steps[:steps], block)) for block in blocks])

    def _calibrated(self, margin: np.ndarray) -> np.ndarray:
        return self.calibration.probability(margin) if self.calibration else margin * np.nan

    def _chance(
        self, records: pd.DataFrame, margin: np.ndarray, probability: np.ndarray
    ) -> np.ndarray:
        """Return each record's chance of a flag, which is 0 or 1 unless the rule is random."""
        cutoff = self.cutoff
        if isinstance(cutoff, RandomThresholds):
            return cutoff.chance(probability)
        if cutoff.on == "votes" and isinstance(self.model, Ensemble):
            votes = self.over_blocks(self.model.votes, records)
            return votes if self.random_draw else votes >= cutoff.threshold
        if cutoff.exposure:
            return probability * cutoff.exposure.of(records) >= cutoff.threshold
        return (margin if cutoff.on == "anomaly_score" else probability) >= cutoff.threshold
