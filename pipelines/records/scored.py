"""Records beside the scores that were made from them."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from ...udfs.expressions.tree import Literal
from ...udfs.file_scoring import scored_split
from ...udfs.splits import Split
from ..engine.local import map_in_threads
from ..engine.scan import Scan
from ..engine.shuffle import joined
from ..warehouse.tables import RECORDS, SCORES
from .batches import Batch
from .workspace import Workspace, live_records, live_rows

log = logging.getLogger(__name__)
RULE_NAME = "_rule_name"  # `scores.rule`, since a task may have a column of that name
SCORED = {
    RULE_NAME: pa.string(),
    "probability": pa.float64(),
    "anomaly_score": pa.float64(),
    "expected_loss": pa.float64(),
    "flag": pa.int32(),
    "seen_in_training": pa.bool_(),
    "model_version": pa.int32(),
}


def scored_records(work: Workspace, batches: Sequence[Batch]) -> Scan:
    """Return the records with the columns `SCORED`, which are null where there is no score."""
    records, scores = live_records(work, batches), live_rows(work, SCORES, batches)
    if not scores.splits:
        return records.with_columns({name: Literal(None, type) for name, type in SCORED.items()})
    key = work.task.record_key
    names = {"rule": RULE_NAME} | {name: name for name in (*SCORED, *key)}
    if pairs := _paired(records, scores):
        pairs = [replace(split, beside_names=names) for split in pairs]
        schema = pa.schema([*work.store.schema(RECORDS), *SCORED.items()])
        return replace(Scan.of(work.engine, pairs, schema), checked=key)
    log.info("Joining scores to records by key, since their files are not in step")
    scores = replace(scores, stored={**SCORED, **scores.stored})
    if "rule" in scores.stored and "rule" not in key:
        scores = scores.with_columns({RULE_NAME: "rule"})
    return joined(records, scores, ["batch_date", "ingest_id", *key], [*SCORED])


def _paired(records: Scan, scores: Scan) -> list[Split] | None:
    """Give each split of records the file of scores whose footer names it, if all have one.

    Their rows are then in the same order, and need no shuffle. Rewriting a file drops its footer.
    """
    if any(split.deleted is not None for split in (*records.splits, *scores.splits)):
        return None
    files = [split for split in scores.splits if split.number == 0]
    names = map_in_threads(scored_split, [split.file for split in files])
    by_name = dict(zip(names, files, strict=True))
    if not all(split.name in by_name for split in records.splits):
        return None
    return [
        replace(split, beside=by_name[split.name].file, partition=by_name[split.name].partition)
        for split in records.splits
    ]
