"""The queue job."""

import logging
from dataclasses import dataclass
from datetime import date

from ..records.batches import find_batch
from ..records.cases import refresh_cases
from ..records.provenance import made_from, mark_quality_stale, scoring_model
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
    entries: list[Row]  # by rank, and so the updates last


def review_queue(
    task: Task, warehouse: Warehouse | Run = None, day: date | None = None
) -> QueueSummary:
    """Return a scored batch's queue. A stored one stays, unless its scores or its rule changed."""
    with running("queue", task, warehouse) as run:
        batch = find_batch(run.store, day)
        run.batch_date, of_day = batch.date, f"batch_date = '{batch.date}'"
        origin = made_from(batch, scoring_model(run.store, batch)) | {
            "entity_column": task.queued_entity,
            "rule": task.queue.model_dump_json(exclude={"entity"}),
        }
        if run.store.rows(QUEUE, of_day, [f"DISTINCT {', '.join(origin)}"]) != [origin]:
            from .ranking import ranked_entries  # showing a stored queue needs no model

            log.info("Ranking for review")
            entries = ranked_entries(run, batch, origin["model_version"])
            mark_quality_stale(run.store, [batch.date])
            rows = [entry | origin | {"run_id": run.id} for entry in entries]
            run.store.write(QUEUE, rows, replacing=of_day)
            run.rows_read, run.rows_written = batch.rows, len(rows)
        refresh_cases(run.store, task)
        stored = sorted(run.store.rows(QUEUE, of_day), key=lambda entry: entry["rank"])
        return QueueSummary(batch.date, task.queued_entity, stored)
