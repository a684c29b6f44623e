"""Rejects each row whose key an earlier row of the same batch already has."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from ...udfs.key_hashes import any_hash_repeats
from ...udfs.staging import attempt
from ..task.schema import ROW_KEY
from .staged import Fault, Staged

log = logging.getLogger(__name__)
REASON = "an earlier row's key"
KEYS_PER_TASK = 8_000_000


def without_duplicates(staged: Staged, key: Sequence[str], stored: DataFrame | None) -> Staged:
    """`stored` holds the records that the batches keep, which come before all staged ones."""
    if not (stored or _may_repeat(staged)):
        return staged
    log.info("Looking for repeated keys")
    identity = ["batch_date", *key]
    places = staged.records.select(*identity, staged.file_number.alias("_file"), *ROW_KEY)
    if stored:
        before = stored.select(*identity, F.lit(0).alias("_file"), *ROW_KEY)
        places = places.unionByName(before)
    in_order = Window.partitionBy(*identity).orderBy("_file", "source_row")
    turns = places.withColumn("_turn", F.row_number().over(in_order))
    repeats = turns.where(F.col("_turn") > 1)
    value = F.concat_ws(", ", *(F.col(name).cast("string") for name in key))
    first = F.min(F.struct("_file", *ROW_KEY, value))
    count, example = repeats.agg(F.count("*"), first).collect()[0]
    if not count:
        return staged

    place: list[str] = [*ROW_KEY]
    repeats = repeats.select(place)
    values = [name for name in staged.records.columns if name not in (*place, "batch_date")]
    rejects = staged.records.join(repeats, place, "left_semi").select(
        *place,
        "batch_date",
        F.lit(REASON).alias("reason"),
        F.lit(", ".join(key)).alias("column_name"),
        value.alias("value"),
        F.to_json(F.struct(*values)).alias("raw"),
    )
    fault = Fault(REASON, ", ".join(key), count, *example[1:])
    return replace(
        staged,
        records=staged.records.join(repeats, place, "left_anti"),
        rejects=staged.rejects.unionByName(rejects),
        faults=[*staged.faults, fault],
        is_as_written=False,
    )


def _may_repeat(staged: Staged) -> bool:
    shares = 1 + staged.rows // KEYS_PER_TASK
    calls = [(any_hash_repeats, staged.parts, share, shares) for share in range(shares)]
    context = staged.records.sparkSession.sparkContext
    return any(context.parallelize(calls, shares).map(attempt).collect())
