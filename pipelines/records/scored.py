"""Records beside the scores that were made from them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from ...udfs.location import Location
from ...udfs.stretches import DRAWS, GOLDEN, Stretch, beside_scores
from ..runs.run import Run
from ..warehouse import direct, large
from ..warehouse.store import Row, Store, among
from ..warehouse.tables import RECORDS, SCORES
from .batches import Batch
from .labels import live_records

SCORED = {
    "probability": "double",
    "anomaly_score": "double",
    "expected_loss": "double",
    "flag": "int",
    "seen_in_training": "boolean",
    "model_version": "int",
}


def scored_records(
    run: Run, batches: Sequence[Batch], columns: Iterable[str], share: float = 1
) -> DataFrame:
    """Some columns of a share of the records, and of their scores or else nulls."""
    of_records, of_scores = (large.schema(run.store, table) for table in (RECORDS, SCORES))
    stored = {own.name: own for own in of_scores if own.name in SCORED}
    stored |= {own.name: own for own in of_records}
    wanted = dict.fromkeys(columns)
    schema = StructType([stored[name] for name in wanted if name in stored])
    pairs = _pairs(run.store, batches)
    rows = _zipped(run, batches, pairs, schema, share) if pairs else _joined(run, batches, share)
    absent = [F.lit(None).cast(SCORED[n]).alias(n) for n in wanted if n in SCORED.keys() - stored]
    return rows.select(*schema.names, *absent)


def _pairs(store: Store, batches: Sequence[Batch]) -> list[tuple[Stretch, Location]]:
    """Each stretch of records with its own file of scores, unless either has been rewritten."""
    live = {(batch.date, id) for batch in batches for id in batch.ingest_ids}

    def is_live(part: Row) -> bool:
        return (part["batch_date"], part["ingest_id"]) in live

    records, scores = (direct.stretches(store, table, is_live) for table in (RECORDS, SCORES))
    by_name = {(own.partition["batch_date"], own.name): own for own in records or ()}
    pairs = []
    for own in (own for own in scores or () if own.number == 0):
        if not (match := by_name.get((own.partition["batch_date"], own.file_name))):
            return []
        pairs.append((replace(match, partition=own.partition), own.file))
    scored = sum(part["rows"] for part in filter(is_live, store.partitions(SCORES)))
    return pairs if scored == sum(batch.rows for batch in batches) else []


def _zipped(
    run: Run,
    batches: Sequence[Batch],
    pairs: list[tuple[Stretch, Location]],
    schema: StructType,
    share: float,
) -> DataFrame:
    """Their rows are in the same order, so no shuffle is needed to match them."""
    context = run.spark.sparkContext
    shared, key, wanted = (
        context.broadcast(pairs),
        run.task.record_key,
        to_arrow_schema(schema, timezone="UTC"),
    )

    def read(numbers: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for number in (number for block in numbers for number in block["id"].to_pylist()):
            records, scores = shared.value[number]
            yield from beside_scores(records, scores, wanted, key, share)

    tasks = direct.task_count(context, len(pairs), sum(batch.rows for batch in batches))
    return run.spark.range(len(pairs), numPartitions=tasks).mapInArrow(read, schema)


def _joined(run: Run, batches: Sequence[Batch], share: float) -> DataFrame:
    records = live_records(run, batches)
    if share < 1:
        records = records.where(F.col("source_row") * GOLDEN % DRAWS < share * DRAWS)
    if not run.store.latest(SCORES):
        return records
    # Spark sorts fastest when the first column is the one that varies.
    identity = [*run.task.record_key[::-1], "batch_date", "ingest_id"]
    scores = large.read(run.spark, run.store, SCORES)
    scores = scores.where(among("batch_date", (batch.date for batch in batches)))
    kept = [name for name in scores.columns if name in (*identity, *SCORED)]
    return records.join(scores.select(kept), identity, "left")
