"""The entities that need no review: those queued, or found adverse, in the last days."""

import math
from datetime import date, timedelta

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from ..records.batches import stored_batches
from ..records.labels import born, latest_labels, live_records
from ..runs.run import Run
from ..task.schema import KEY
from ..warehouse.store import quoted
from ..warehouse.tables import LABELS, QUEUE


def settled_entities(run: Run, day: date) -> DataFrame | None:
    """As `_entity`, by what was known on the day, so that a backfill makes the same queues."""
    if not ((entity := run.task.queued_entity) and run.task.queue.quiet_days):
        return None
    since = day - timedelta(run.task.queue.quiet_days)
    recent = (
        f"batch_date >= '{since}' AND batch_date < '{day}' AND entity_column = {quoted(entity)}"
    )
    queued = run.store.rows(QUEUE, recent, ["DISTINCT entity"])
    names = pa.table({"_entity": pa.array([row["entity"] for row in queued], pa.string())})
    settled = _confirmed(run, entity, since, day)
    return settled.union(run.spark.createDataFrame(names)) if queued else settled


def _confirmed(run: Run, entity: str, since: date, day: date) -> DataFrame:
    task, delay = run.task, math.ceil(run.task.label.known_after_days)
    is_news = f"label = 1 AND known_on >= '{since}' AND known_on <= '{day}'"
    named = {row["batch_date"] for row in run.store.rows(LABELS, is_news, ["DISTINCT batch_date"])}
    definitions = task.definitions([KEY, entity, "label"])
    batches = [
        batch
        for own, batch in stored_batches(run.store).items()
        if (own in named or since - timedelta(delay) <= own <= day)
        and not batch.defined_otherwise(definitions)
    ]
    records = live_records(run, batches)
    label, known_on = F.col("label"), F.date_add(born(task), delay)
    if late := latest_labels(run, batches, day):
        records = records.join(late, ["batch_date", *task.record_key], "left")
        label, known_on = F.coalesce("_late", label), F.coalesce("_known_on", known_on)
    confirmed = records.where((label == 1) & known_on.between(since, day))
    return confirmed.select(F.col(entity).cast("string").alias("_entity"))
