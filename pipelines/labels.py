"""Records with their labels as they were known on a date. Training and audits both ask here."""

from collections.abc import Collection
from datetime import date

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from .run import Run, today
from .warehouse import large
from .warehouse.batches import Batch, label_feeds
from .warehouse.store import Store, among
from .warehouse.tables import LABELS, RECORDS


def live_records(run: Run, batches: Collection[Batch]) -> DataFrame:
    """The batches' records, with the labels that came in their files."""
    dates = among("batch_date", (batch.date for batch in batches))
    ingests = among("ingest_id", (id for batch in batches for id in batch.ingest_ids))
    return large.read(run.spark, run.store, RECORDS).where(f"{dates} AND {ingests}")


def labels_as_of(store: Store, night: date) -> date:
    """Today, unless labels come by feed: a night that is run late must not take them as ripe."""
    feeds = [feed["batch_date"] for feed in label_feeds(store)]
    return max(night, *feeds) if feeds else max(night, today())


def known_until(run: Run, as_of: date) -> date:
    """Where feeds list adverse outcomes only, silence is good news only up to the last of them."""
    feeds = label_feeds(run.store) if run.task.label.adverse_only else []
    return min(as_of, max(feed["batch_date"] for feed in feeds)) if feeds else as_of


def labelled_records(run: Run, batches: Collection[Batch], as_of: date) -> DataFrame:
    """The batches' records, where `label` is the latest known, or null if it cannot be trusted."""
    task, records = run.task, live_records(run, batches)
    if (feeds := label_feeds(run.store)) and run.store.open(LABELS):
        is_wanted = among("batch_date", (batch.date for batch in batches))
        is_wanted += f" AND {among('ingest_id', (feed['ingest_id'] for feed in feeds))}"
        records = _with_late_labels(run, records, is_wanted, as_of)
    if task.label.adverse_only and feeds:
        records = records.withColumn("label", F.coalesce("label", F.lit(0)))
    if days := task.label.matures_after_days:
        born = F.coalesce(F.to_date(task.calendar_time or "batch_date"), "batch_date")
        is_mature = F.datediff(F.lit(known_until(run, as_of)), born) >= days
        records = records.withColumn("label", F.when(is_mature, F.col("label")))
    return records


def _with_late_labels(run: Run, records: DataFrame, is_wanted: str, as_of: date) -> DataFrame:
    # A row number means nothing once its file has been replaced; a real key still does.
    identity = ["batch_date", *run.task.record_key, *([] if run.task.key else ["ingest_id"])]
    known = large.read(run.spark, run.store, LABELS).where(is_wanted)
    latest = (
        known.where(F.col("known_on") <= as_of)
        .withColumn("ingest_id", F.col("record_ingest_id"))
        .groupBy(identity)
        .agg(F.max_by("label", F.struct("known_on", "sequence")).alias("_late"))
    )
    joined = records.join(latest, identity, "left")
    return joined.withColumn("label", F.coalesce("_late", "label")).drop("_late")
