"""How a night's queue really did, once its labels have matured."""

from collections.abc import Iterator
from datetime import date

from pyspark.sql import functions as F

from ..queue.ranking import entry_of
from ..records.batches import Batch
from ..records.labels import label_columns, with_labels
from ..records.scored import scored_records
from ..runs.run import Run
from ..warehouse.store import among
from ..warehouse.tables import QUEUE
from .readings import Reading


def of_queues(run: Run, batches: list[Batch], as_of: date) -> Iterator[tuple[date, Reading]]:
    """A batch that the model learned from gets none, since its whole ranking is flattered."""
    task, entity = run.task, run.task.queued_entity
    of_batches = among("batch_date", (batch.date for batch in batches))
    stored = run.store.rows(QUEUE, of_batches, ["batch_date", "entity", "entity_column"])
    if not (
        queued := [
            (own["batch_date"], own["entity"], True)
            for own in stored
            if own["entity_column"] == entity
        ]
    ):
        return
    batches = [batch for batch in batches if batch.date in {day for day, *_ in queued}]
    used = [*label_columns(run), *task.record_key, "seen_in_training"]
    rows = scored_records(run, batches, [*used, *filter(None, [entity, task.amount])])
    rows = with_labels(run, rows, batches, as_of).withColumn("_entity", entry_of(task, entity))
    entries = run.spark.createDataFrame(
        queued, "batch_date date, _entity string, _is_queued boolean"
    )
    rows = rows.join(F.broadcast(entries), ["batch_date", "_entity"], "left")
    is_queued, is_adverse = F.col("_is_queued"), F.col("label") == 1
    lost = F.when(is_adverse, F.col(task.amount) if task.amount else F.lit(0)).cast("double")
    found = rows.groupBy("batch_date").agg(
        F.max("seen_in_training"),
        F.size(F.collect_set(F.when(is_queued & F.isnotnull("label"), F.col("_entity")))),
        F.size(F.collect_set(F.when(is_queued & is_adverse, F.col("_entity")))),
        F.sum(F.when(is_queued, lost)),
        F.sum(lost),
    )
    for day, is_seen, judged, adverse, caught, total in found.collect():
        if judged and not is_seen:
            yield (
                day,
                Reading("quality", "queue", "card_precision_at_k", adverse / judged, n=judged),
            )
            if task.amount:
                yield (
                    day,
                    Reading("quality", "queue", "amount_caught", caught or 0, total or 0, judged),
                )
