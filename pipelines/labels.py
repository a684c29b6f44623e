"""Records with their labels as they were known on a date. Training and audits both ask here."""

from collections.abc import Collection
from datetime import date

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from .run import Run
from .warehouse import large
from .warehouse.batches import Batch, label_feeds
from .warehouse.store import among
from .warehouse.tables import LABELS, RECORDS


def live_records(run: Run, batches: Collection[Batch]) -> DataFrame:
    """The batches' records, with the labels that came in their files."""
    dates = among("batch_date", (batch.date for batch in batches))
    ingests = among("ingest_id", (id for batch in batches for id in batch.ingest_ids))
    return large.read(run.spark, run.store, RECORDS).where(f"{dates} AND {ingests}")


def labelled_records(run: Run, batches: Collection[Batch], as_of: date) -> DataFrame:
    """The batches' records, where `label` is the latest known, or null if it cannot be trusted."""
    task, records = run.task, live_records(run, batches)
    if (feeds := label_feeds(run.store)) and run.store.open(LABELS):
        records = _with_late_labels(run, records, [feed["ingest_id"] for feed in feeds], as_of)
    if task.label.adverse_only and feeds:
        # Silence is good news only up to the day of the last feed.
        as_of = min(as_of, max(feed["batch_date"] for feed in feeds))
        records = records.withColumn("label", F.coalesce("label", F.lit(0)))
    if days := task.label.matures_after_days:
        born = F.coalesce(F.to_date(task.calendar_time or "batch_date"), "batch_date")
        is_mature = F.datediff(F.lit(as_of), born) >= days
        records = records.withColumn("label", F.when(is_mature, F.col("label")))
    return records


def _with_late_labels(run: Run, records: DataFrame, feeds: list[str], as_of: date) -> DataFrame:
    # A row number means nothing once its file has been replaced; a real key still does.
    identity = ["batch_date", *run.task.record_key, *([] if run.task.key else ["ingest_id"])]
    known = large.read(run.spark, run.store, LABELS).where(among("ingest_id", feeds))
    latest = (
        known.where(F.col("known_on") <= as_of)
        .withColumn("ingest_id", F.col("record_ingest_id"))
        .groupBy(identity)
        .agg(F.max_by("label", F.struct("known_on", "sequence")).alias("_late"))
    )
    joined = records.join(latest, identity, "left")
    return joined.withColumn("label", F.coalesce("_late", "label")).drop("_late")
