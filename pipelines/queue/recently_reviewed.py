"""The entities that need no review: those queued, or found adverse, in the last days.

Both go by what was known on the day, so that a backfill makes the same queues.
"""

import math
from datetime import date, timedelta

from ...udfs.ranking import ENTRY
from ..engine.scan import Scan
from ..records.batches import stored_batches
from ..records.labels import KNOWN_ON, live_records, record_date_sql, with_standing_labels
from ..runs.run import Run
from ..task.schema import KEY
from ..warehouse.store import quoted
from ..warehouse.tables import LABELS, QUEUE


def recently_queued(run: Run, day: date) -> list[str]:
    if not (entity := run.task.queued_entity):
        return []
    since = day - timedelta(run.task.queue.quiet_days)
    recent = (
        f"batch_date >= '{since}' AND batch_date < '{day}' AND entity_column = {quoted(entity)}"
    )
    return [row["entity"] for row in run.store.rows(QUEUE, recent, ["DISTINCT entity"])]


def recently_confirmed(run: Run, day: date) -> Scan | None:
    """Return the records whose adverse label has lately become known, with their `ENTRY`."""
    task, entity = run.task, run.task.queued_entity
    if not (entity and task.queue.quiet_days):
        return None
    since, delay = day - timedelta(task.queue.quiet_days), math.ceil(task.label.known_after_days)
    is_news = f"label = 1 AND known_on >= '{since}' AND known_on <= '{day}'"
    named = {row["batch_date"] for row in run.store.rows(LABELS, is_news, ["DISTINCT batch_date"])}
    definitions = task.definitions([KEY, entity, "label"])
    batches = [
        batch
        for batch in stored_batches(run.store).values()
        if (batch.date in named or since - timedelta(delay) <= batch.date <= day)
        and not batch.defined_otherwise(definitions)
    ]
    records = with_standing_labels(run, live_records(run, batches), batches, day)
    # A label in the file counts as known so many days after its record.
    days_known = (
        f"coalesce(datediff(DATE '{day}', {KNOWN_ON}), "
        f"datediff(DATE '{day}', {record_date_sql(task)}) - {delay})"
    )
    is_recent = f"{days_known} BETWEEN 0 AND {task.queue.quiet_days}"
    confirmed = records.where(f"label = 1 AND `{entity}` IS NOT NULL AND {is_recent}")
    return confirmed.with_columns({ENTRY: f"cast(`{entity}` AS string)"})
