"""Scores a stretch of records straight from their file into a file of scores."""

import math
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from .encoding import as_sent
from .location import Location
from .reasons import Reasons
from .row_groups import RowGroups
from .scorer import DECISION_DRAW, Scorer
from .scoring import result_schema, results
from .stretches import Stretch

SEEN, ROW = "seen_in_training", "_row"
WORDS = "reasons.list.element.feature", "reasons.list.element.wording"


@dataclass(frozen=True)
class Scoring:
    """All that makes a row of `scores` out of a record."""

    scorer: Scorer
    reasons: Reasons
    key: pa.Schema
    exposure: tuple[str, ...]
    loss_share: float

    @property
    def schema(self) -> pa.Schema:
        loss = [("expected_loss", pa.float64())] if self.exposure else []
        return pa.schema([*self.key, *result_schema(self.scorer), *loss, (SEEN, pa.bool_())])

    def expected_loss(self, probability: Any, exposures: Any) -> Any:
        """Of arrays, or of Spark's columns."""
        return math.prod(exposures, start=probability * self.loss_share)


def score_stretch(
    scoring: Scoring, records: Stretch, stamps: Location | None, scores: Location
) -> None:
    """`stamps` is a folder of what only Spark can tell of each row: if it was seen, its ticket."""
    inputs, schema = scoring.scorer.inputs, scoring.schema
    names = dict.fromkeys([*scoring.key.names, *scoring.exposure, *(own.name for own in inputs)])
    coded = [
        own.name for own in inputs if own.stored_as == "string" and own.name not in schema.names
    ]
    with closing(RowGroups(scores, schema, ["flag", *WORDS])) as file:
        for row, block in records.blocks(list(names), coded):
            sent, own = as_sent(inputs, block), stamps and _stamped(stamps, row, len(block))
            if own and scoring.scorer.random_draw:
                sent[DECISION_DRAW] = own[DECISION_DRAW].to_numpy()
            found = results(scoring.scorer, scoring.reasons, sent)
            exposures = (block[name].to_numpy(zero_copy_only=False) for name in scoring.exposure)
            loss = scoring.expected_loss(found["probability"].to_numpy(), exposures)
            file.add(
                {name: part[name] for part in (block, found) for name in part.schema.names}
                | {"expected_loss": pa.array(loss, from_pandas=True)}
                | {SEEN: own[SEEN] if own else pa.repeat(False, len(block))}
            )


def _stamped(stamps: Location, first: int, rows: int) -> pa.Table:
    within = [(ROW, ">=", first), (ROW, "<", first + rows)]
    found = parquet.read_table(stamps.path, filesystem=stamps.filesystem, filters=within)
    return found.sort_by(ROW)
