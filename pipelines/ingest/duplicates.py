"""Rejects each row whose key an earlier row of the same batch already has."""

from collections.abc import Sequence
from dataclasses import replace

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from .staged import Fault, Staged

REASON = "an earlier row's key"


def without_duplicates(staged: Staged, key: Sequence[str], stored: DataFrame | None) -> Staged:
    """`stored` holds the records that the batches keep, which come before all staged ones."""
    identity = ["batch_date", *key]
    places = staged.records.select(*identity, "file_number", "source_row")
    if stored:
        before = stored.select(*identity, F.lit(-1).alias("file_number"), "source_row")
        places = places.unionByName(before)
    in_order = Window.partitionBy(*identity).orderBy("file_number", "source_row")
    turns = places.withColumn("_turn", F.row_number().over(in_order))
    repeats = turns.where(F.col("_turn") > 1)
    value = F.concat_ws(", ", *(F.col(name).cast("string") for name in key))
    first = F.min(F.struct("file_number", "source_row", value.alias("value")))
    count, example = repeats.agg(F.count("*"), first).collect()[0]
    if not count:
        return staged

    place = ["file_number", "source_row"]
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
    file = staged.files[example.file_number].name
    fault = Fault(REASON, ", ".join(key), count, file, example.source_row, example.value)
    return replace(
        staged,
        records=staged.records.join(repeats, place, "left_anti"),
        rejects=staged.rejects.unionByName(rejects),
        faults=[*staged.faults, fault],
    )
