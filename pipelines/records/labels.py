"""Records with their labels as they were known on a date. Every job that needs labels asks here."""

from collections.abc import Collection
from datetime import date, timedelta
from functools import partial

import pyarrow as pa

from ...udfs.expressions.tree import Call, Literal
from ...udfs.labels import LATE, LATE_TYPE, late_label_lists, standing
from ..engine.scan import Scan
from ..engine.shuffle import Selection, annotate
from ..task import Task
from ..warehouse.store import Store
from ..warehouse.tables import LABELS
from .batches import Batch, label_feeds, stored_batches, today
from .monthly_book import Book, with_event_labels
from .times import month_sql
from .workspace import Workspace

KNOWN_ON = "_known_on"


def labels_as_of(store: Store, night: date) -> date:
    """Return today, unless labels come by feed: a backfilled night must not take them as mature."""
    feeds = [feed["batch_date"] for feed in label_feeds(store)]
    return max(night, *feeds) if feeds else max(night, today())


def known_until(work: Workspace, as_of: date) -> date:
    """Where feeds list adverse outcomes only, silence is good news only up to the last of them."""
    last = _last_adverse_feed(work)
    return min(as_of, last) if last else as_of


def with_labels(work: Workspace, records: Scan, batches: Collection[Batch], as_of: date) -> Scan:
    """Make `label` the one to learn from and to judge by, or null while it is not mature."""
    if work.task.label.event:
        book = Book.as_of(work, as_of)
        return with_event_labels(work, records, batches, book)
    records = with_standing_labels(work, records, batches, as_of)
    if _last_adverse_feed(work):
        records = records.with_columns({"label": "coalesce(label, 0)"})
    if is_mature := is_mature_sql(work, as_of):
        records = records.with_columns({"label": f"if({is_mature}, label, NULL)"})
    return records


def matured_batches(work: Workspace, as_of: date) -> list[Batch]:
    """List the batches in which some records may be old enough."""
    if work.task.label.event:
        book = Book.as_of(work, as_of)
        return book.batches_with(book.matured)
    last = known_until(work, as_of) - timedelta(work.task.label.matures_after_days)
    return [batch for day, batch in stored_batches(work.store).items() if day <= last]


def is_mature_sql(work: Workspace, as_of: date) -> str | None:
    """Write SQL for the records that are old enough, unless all are."""
    if work.task.label.event:
        months = ", ".join(map(str, Book.as_of(work, as_of).matured))
        return f"coalesce({month_sql(work.task)} IN ({months}), false)" if months else "false"
    if not (days := work.task.label.matures_after_days):
        return None
    return f"datediff(DATE '{known_until(work, as_of)}', {record_date_sql(work.task)}) >= {days}"


def with_standing_labels(
    work: Workspace, records: Scan, batches: Collection[Batch], as_of: date
) -> Scan:
    """Make `label` the latest known, and add `KNOWN_ON` for those that came late."""
    records = with_late_labels(work, records, batches)
    if LATE not in records.types:
        return records.with_columns({KNOWN_ON: Literal(None, pa.date32())})
    late = {
        name: Call(partial(standing, field.name, as_of), (records[LATE],), field.type)
        for name, field in zip((KNOWN_ON, "_late_label"), LATE_TYPE.value_type, strict=True)
    }
    return records.with_columns({**late, "label": "coalesce(_late_label, label)"})


def with_late_labels(work: Workspace, records: Scan, batches: Collection[Batch]) -> Scan:
    """Add `LATE`, each record's late labels in order, if the task has any."""
    if not (labels := late_labels(work, batches)):
        return records
    key = ["batch_date", *work.task.record_key]
    of_labels = Selection(labels, ["label", "known_on", "sequence", "source"])
    files = annotate(late_label_lists, key, Selection(records, ["label"]), of_labels, shared=key)
    return records.with_annotations(files, {LATE: LATE_TYPE})


def late_labels(work: Workspace, batches: Collection[Batch]) -> Scan | None:
    """Return the rows of `labels` that are for these batches' records, if there may be any."""
    feeds = {feed["ingest_id"] for feed in label_feeds(work.store)}
    labels = work.scan(LABELS, lambda part: part["ingest_id"] in feeds) if feeds else None
    if not (labels and labels.splits):
        return None
    labels = labels.where_in("batch_date", (batch.date for batch in batches))
    if work.task.key:
        return labels
    # A row number means nothing once its file has been replaced; a real key still does.
    live = [f"{batch.date} {id}" for batch in batches for id in batch.origin_ids]
    return labels.where_in("concat_ws(' ', batch_date, record_ingest_id)", live)


def record_date_sql(task: Task) -> str:
    """Write SQL for the day from which a record's age counts."""
    return f"coalesce(to_date(`{task.calendar_time or 'batch_date'}`), batch_date)"


def _last_adverse_feed(work: Workspace) -> date | None:
    feeds = label_feeds(work.store) if work.task.label.adverse_only else []
    return max((feed["batch_date"] for feed in feeds if feed["content"] == "labels"), default=None)
