"""Scores a split of records straight from their file into a file of scores."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow as pa
from pyarrow import parquet

from .encoding import as_sent
from .location import Location
from .reasons import Reasons
from .scans import Reader
from .scorer import DECISION_DRAW, Scorer
from .scoring import results
from .splits import Split
from .writing import DataFile, Destination, PartitionWriter

SEEN = "seen_in_training"
FOOTER_KEY = "nightscore.records"  # names the split whose rows a file of scores has, in order


@dataclass(frozen=True)
class Scoring:
    """All that makes a row of `scores` out of a record."""

    records: Reader  # gives the key, the model's inputs, the exposure, `SEEN` and any draw
    scorer: Scorer
    reasons: Reasons
    exposure: tuple[str, ...]
    loss_share: float
    scores: Destination
    origin: Mapping[str, object]  # the partition values that records do not have


def score_split(scoring: Scoring, split: Split) -> list[DataFile]:
    footer = {FOOTER_KEY: split.name if split.deleted is None else ""}
    writer = PartitionWriter(scoring.scores, {**split.partition, **scoring.origin}, footer)
    for records in scoring.records.read_batches(split):
        inputs = as_sent(scoring.scorer.inputs, records)
        if scoring.scorer.random_draw:
            inputs[DECISION_DRAW] = records[DECISION_DRAW].to_numpy()
        scores = results(scoring.scorer, scoring.reasons, inputs)
        factors = (records[name].to_numpy(zero_copy_only=False) for name in scoring.exposure)
        loss = math.prod(factors, start=scores["probability"].to_numpy() * scoring.loss_share)
        columns = {name: part[name] for part in (records, scores) for name in part.schema.names}
        writer.add(pa.table(columns | {"expected_loss": pa.array(loss, from_pandas=True)}))
    return writer.finish()


def scored_split(_: None, scores: Location) -> str:
    """Read the name of the split that a file of scores was made from. It is empty if unknown."""
    footer = parquet.read_metadata(scores.path, filesystem=scores.filesystem).metadata or {}
    return footer.get(FOOTER_KEY.encode(), b"").decode()
