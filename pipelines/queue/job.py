"""The queue job."""

import logging
from dataclasses import dataclass
from datetime import date

from ..records.batches import find_batch, scoring_model
from ..runs.run import Run, running
from ..task import Task
from ..warehouse.paths import Warehouse
from ..warehouse.store import Row
from ..warehouse.tables import QUEUE

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class QueueSummary:
    batch_date: date
    entity: str | None  # None where each record is an entry of its own
    entries: list[Row]  # by rank


def review_queue(
    task: Task, warehouse: Warehouse | Run = None, day: date | None = None
) -> QueueSummary:
    """A scored batch's queue. One that is stored stays, unless its scores or its rule changed."""
    with running("queue", task, warehouse) as run:
        batch = find_batch(run.store, day)
        run.batch_date, of_day = batch.date, f"batch_date = '{batch.date}'"
        origin = {
            "batch_date": batch.date,
            "entity_column": task.queued_entity,
            "rule": task.queue.model_dump_json(exclude={"entity"}),
            "model_version": scoring_model(run.store, batch),
            "ingest_id": batch.ingest_ids[-1],
        }
        if run.store.rows(QUEUE, f"{of_day} AND rank = 1", origin) != [origin]:
            from ..monitor.quality import reopen
            from .ranking import ranked_entries  # showing a stored queue needs no Spark

            log.info("Ranking for review")
            entries = ranked_entries(run, batch, origin["model_version"])
            reopen(run.store, [batch.date])
            rows = [entry | origin | {"run_id": run.id} for entry in entries]
            run.store.write(QUEUE, rows, replacing=of_day)
            run.rows_read, run.rows_written = batch.rows, len(rows)
        stored = sorted(run.store.rows(QUEUE, of_day), key=lambda entry: entry["rank"])
        return QueueSummary(batch.date, task.queued_entity, stored)
