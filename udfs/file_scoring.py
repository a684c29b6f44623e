"""Scores a split of records straight from their file into a file of scores."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyarrow import parquet

from .errors import ExpressionFault
from .location import Location
from .scans import Reader, Step, apply_steps
from .scoring import Decider
from .splits import Split
from .writing import DataFile, Destination, PartitionWriter

SEEN = "seen_in_training"
FOOTER_KEY = "nightscore.records"  # names the split whose rows a file of scores has, in order


@dataclass(frozen=True)
class Scoring:
    """One model version's part in a pass over the records."""

    decider: Decider
    steps: tuple[Step, ...]  # that compute its rules, its draw and `SEEN`
    ingest_ids: Collection[str]  # whose records it has yet to score
    scores: Destination
    origin: Mapping[str, object]  # the partition values that records do not have
    is_shadow: bool = False


@dataclass(frozen=True)
class ScoringPass:
    records: Reader
    key: Sequence[str]
    exposure: Sequence[str]
    loss_share: float
    versions: Sequence[Scoring]


type Scored = list[DataFile] | ExpressionFault  # a shadow's fault must not stop the others


def score_split(work: ScoringPass, split: Split) -> list[Scored]:
    """Read the records once, and return each version's files."""
    footer = {FOOTER_KEY: split.name if split.deleted is None else ""}
    writers = [
        PartitionWriter(v.scores, {**split.partition, **v.origin}, footer) for v in work.versions
    ]
    faults: dict[int, ExpressionFault] = {}
    for records in work.records.read_batches(split):
        for number, version in enumerate(work.versions):
            if split.partition["ingest_id"] not in version.ingest_ids or number in faults:
                continue
            try:
                writers[number].add(_scores(work, version, records))
            except ExpressionFault as fault:
                if not version.is_shadow:
                    raise
                faults[number] = fault
    written = [writer.finish() for writer in writers]
    return [faults.get(number, files) for number, files in enumerate(written)]


def _scores(work: ScoringPass, version: Scoring, records: pa.RecordBatch) -> pa.Table:
    records = apply_steps(version.steps, records)
    decided = version.decider.decide(records)
    factors = (records[name].to_numpy(zero_copy_only=False) for name in work.exposure)
    loss = math.prod(factors, start=decided["probability"].to_numpy() * work.loss_share)
    columns = dict(zip(decided.column_names, decided.columns, strict=True))
    columns |= {name: records[name] for name in (*work.key, SEEN)}
    return pa.table(columns | {"expected_loss": pa.array(loss, from_pandas=True)})


def scored_split(_: None, scores: Location) -> str:
    """Read the name of the split that a file of scores was made from. It is empty if unknown."""
    footer = parquet.read_metadata(scores.path, filesystem=scores.filesystem).metadata or {}
    return footer.get(FOOTER_KEY.encode(), b"").decode()
