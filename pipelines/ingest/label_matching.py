"""Finds the record that each late outcome is for, and whether it is news."""

from datetime import date

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from ..history.moments import moment
from ..records.labels import REVIEW
from ..task import Task
from .staged import Staged

POSITION = ["_file", "_row"]  # of an outcome among those given


def matched(task: Task, staged: Staged, records: DataFrame) -> DataFrame:
    """Each outcome, with the number of records that it could be for, and one of them."""
    key = dict(zip(task.key or ("of_file", "of_row"), task.record_key, strict=True))
    outcomes = staged.records.select(
        *(F.col(given).alias(stored) for given, stored in key.items()),
        staged.file_number.alias("_file"),
        F.col("source_row").alias("_row"),
        F.col("batch_date").alias("_named_batch"),
        F.col("source").alias("_named_source"),
        F.coalesce("source", "source_file").alias("source"),
        "known_on",
        "label",
    )
    time = (moment(task) if task.history else F.lit(None).cast("bigint")).alias("_time")
    candidates = records.select(*task.record_key, "batch_date", "ingest_id", time)
    fits = F.coalesce(F.col("_named_batch") == F.col("batch_date"), F.col("batch_date").isNotNull())
    record = F.when(fits, F.struct("batch_date", "ingest_id", "_time"))
    return (
        outcomes.join(candidates, list(task.record_key), "left")
        .groupBy(outcomes.columns)
        .agg(F.count(record).alias("_records"), F.min(record).alias("_record"))
    )


def marked_if_known(
    task: Task, matches: DataFrame, stored: DataFrame | None, day: date
) -> DataFrame:
    """Add `_is_known`, for the outcomes that a feed sends again. Those are no news."""
    if not stored:
        return matches.withColumn("_is_known", F.lit(False))
    record = [*task.record_key, "batch_date"]
    says = F.struct("label", "source")
    # The label that stands, on each day on which there was one, and at last.
    by_day = stored.groupBy(*record, "known_on").agg(F.max_by(says, "sequence").alias("_then"))
    at_last = (
        by_day.where(F.col("known_on") <= day)
        .groupBy(*record)
        .agg(F.max_by("_then", "known_on").alias("_last"))
    )
    rows = matches.withColumn("batch_date", F.col("_record.batch_date"))
    rows = rows.join(by_day, [*record, "known_on"], "left").join(at_last, record, "left")
    standing = F.when(F.col("known_on").isNull(), F.col("_last")).otherwise(F.col("_then"))
    is_same_source = F.coalesce(
        F.col("_named_source") == standing["source"], standing["source"] != REVIEW
    )
    is_same = F.coalesce((F.col("label") == standing["label"]) & is_same_source, F.lit(False))
    # Within a day the last row wins. One with no day comes after all the record's others.
    same_day = Window.partitionBy(*record, F.coalesce("known_on", F.lit(day)))
    is_known = F.max_by(is_same, F.struct(F.isnotnull("label"), *POSITION)).over(same_day)
    is_alone = F.count_if(F.isnotnull("known_on")).over(Window.partitionBy(*record)) == 0
    return rows.select(
        *matches.columns, (is_known & (F.isnotnull("known_on") | is_alone)).alias("_is_known")
    )
