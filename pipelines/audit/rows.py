"""Records beside the scores that were made from them."""

from collections.abc import Sequence
from datetime import date

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from ..errors import InputError
from ..run import Run
from ..warehouse import large
from ..warehouse.batches import Batch, scored_models
from ..warehouse.store import Store, among
from ..warehouse.tables import SCORES

SCORED = {
    "probability": "double",
    "flag": "int",
    "seen_in_training": "boolean",
    "model_version": "int",
}


def scoring_models(store: Store, batches: Sequence[Batch]) -> dict[date, int]:
    """The model of each batch that has been scored."""
    found = scored_models(store, batches)
    if stale := [day for day, version in found.items() if not version]:
        raise InputError(
            f"The records of {stale[0]} have changed since they were scored. "
            "Run `nightscore score` first."
        )
    return {day: version for day, version in found.items() if version}


def with_scores(run: Run, records: DataFrame, scored: Sequence[date]) -> DataFrame:
    """Those of other dates than the scored ones get nulls."""
    if not scored:
        return records.withColumns({name: F.lit(None).cast(type) for name, type in SCORED.items()})
    # Spark sorts fastest when the first column is the one that varies.
    identity = [*run.task.record_key[::-1], "batch_date", "ingest_id"]
    scores = large.read(run.spark, run.store, SCORES).where(among("batch_date", scored))
    kept = [name for name in scores.columns if name in (*identity, *SCORED, "anomaly_score")]
    return records.join(scores.select(kept), identity, "left")
