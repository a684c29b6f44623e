"""Records with their labels as they were known on a date. Every job that needs labels asks here."""

from collections.abc import Collection
from datetime import date

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from ..runs.run import Run
from ..task import Task
from ..warehouse import large
from ..warehouse.store import Store, among
from ..warehouse.tables import LABELS, RECORDS
from .batches import Batch, label_feeds, today

REVIEW = "review"  # the `source` of a reviewer's verdict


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
    last = _last_adverse_feed(run)
    return min(as_of, last) if last else as_of


def _last_adverse_feed(run: Run) -> date | None:
    feeds = label_feeds(run.store) if run.task.label.adverse_only else []
    return max((feed["batch_date"] for feed in feeds if feed["content"] == "labels"), default=None)


def label_columns(run: Run) -> list[str]:
    """What `with_labels` reads."""
    task = run.task
    key = task.record_key if label_feeds(run.store) else ()
    time = task.calendar_time if task.label.matures_after_days else None
    return ["label", "batch_date", *key, *filter(None, [time])]


def labelled_records(run: Run, batches: Collection[Batch], as_of: date) -> DataFrame:
    return with_labels(run, live_records(run, batches), batches, as_of)


def with_labels(run: Run, records: DataFrame, batches: Collection[Batch], as_of: date) -> DataFrame:
    """Make `label` the latest known, or null if it cannot be trusted."""
    task = run.task
    if late := latest_labels(run, batches, as_of):
        records = records.join(late.drop("_known_on"), ["batch_date", *task.record_key], "left")
        records = records.withColumn("label", F.coalesce("_late", "label")).drop("_late")
    if _last_adverse_feed(run):
        records = records.withColumn("label", F.coalesce("label", F.lit(0)))
    if days := task.label.matures_after_days:
        is_mature = F.datediff(F.lit(known_until(run, as_of)), born(task)) >= days
        records = records.withColumn("label", F.when(is_mature, F.col("label")))
    return records


def born(task: Task) -> Column:
    """The day from which a record's age counts."""
    return F.coalesce(F.to_date(task.calendar_time or "batch_date"), "batch_date")


def latest_labels(run: Run, batches: Collection[Batch], as_of: date) -> DataFrame | None:
    """For each record that has late labels: the one that stands as `_late`, and its `_known_on`."""
    late = late_labels(run, batches)
    return late and (
        late.where(F.col("known_on") <= as_of)
        .groupBy("batch_date", *run.task.record_key)
        .agg(
            F.max_by("label", F.struct("known_on", "sequence")).alias("_late"),
            F.max("known_on").alias("_known_on"),
        )
    )


def late_labels(run: Run, batches: Collection[Batch]) -> DataFrame | None:
    """The rows of `labels` that are for these batches' records. None if there is no such table."""
    if not ((feeds := label_feeds(run.store)) and run.store.open(LABELS)):
        return None
    labels = large.read(run.spark, run.store, LABELS)
    labels = labels.where(among("batch_date", (batch.date for batch in batches)))
    labels = labels.where(among("ingest_id", (feed["ingest_id"] for feed in feeds)))
    if run.task.key:
        return labels
    # A row number means nothing once its file has been replaced; a real key still does.
    live = {f"{batch.date} {id}" for batch in batches for id in batch.origin_ids}
    return labels.where(among("concat_ws(' ', batch_date, record_ingest_id)", live))
