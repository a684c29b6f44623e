"""Which stored rows a batch's history rests on, and whether those have changed since."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from ...udfs.labels import MICROS, LabelClock
from ..task import Task
from ..task.history import SECONDS, HistoryColumn
from ..warehouse.store import Row, Store
from .batches import Batch, expired_files, label_feeds, stored_batches

FAR = 2**62
Times = tuple[int, int]  # the first and the last, in microseconds
ALWAYS, NEVER = (-FAR, FAR), (FAR, -FAR)


@dataclass(frozen=True)
class Span:
    """One ingest's share of a batch."""

    date: date
    times: Times
    content: frozenset[str]
    made_from: str | None = None  # the fingerprint of its sources when its history was computed

    def sees(self, times: Times, reach: int) -> bool:
        return times[0] <= self.times[1] and times[1] > self.times[0] - reach


def times_of(file: Row) -> Times:
    """A file that was stored before the task had a history may hold any time."""
    return ALWAYS if file["first_time"] is None else (file["first_time"], file["last_time"])


def spans_of(files: Iterable[Row]) -> list[Span]:
    """Gather rows of `ingests` into spans."""
    content: dict[tuple, set[str]] = {}
    for file in files:
        span = file["batch_date"], times_of(file), file["history"]
        content.setdefault(span, set()).add(f"{file['sha256']} {file['cleaning']}")
    return [Span(day, times, frozenset(read), made) for (day, times, made), read in content.items()]


def files_of(batches: Iterable[Batch]) -> list[Row]:
    return [file for batch in batches for file in batch.files]


def reach(task: Task) -> int:
    """Return how far back the longest window looks, in microseconds."""
    return max(reach_of(task, column) for column in task.history_columns.values())


def reach_of(task: Task, column: HistoryColumn) -> int:
    delay = 86_400 * task.label.known_after_days if column.measure == "adverse_rate" else 0
    before = SECONDS[column.window_unit] if column.measure == "lag" else 0
    longer_months = 3 * SECONDS["d"] if column.months and task.calendar_time else 0
    return round(MICROS * (column.seconds + delay + before + longer_months))


def label_clock(task: Task, batches: Iterable[Batch]) -> LabelClock:
    """Tell at which moment each day ends, on the axis of the task's time."""
    if task.calendar_time:
        return LabelClock()
    ends: dict[date, int] = {}
    for span in spans_of(files_of(batches)):
        ends[span.date] = max(ends.get(span.date, -FAR), span.times[1] + 1)
    return LabelClock(tuple(sorted(ends.items())))


def sources(span: Span, among: Iterable[Span], reach: int) -> list[Span]:
    """List the spans that one's history reads. No later batch is, so a backfill sees the same."""
    return [other for other in among if other.date <= span.date and span.sees(other.times, reach)]


def fingerprints(
    store: Store, task: Task, targets: Iterable[Span], spans: Sequence[Span]
) -> list[str]:
    back, present = reach(task), {span.date for span in spans}
    expired = (span for span in spans_of(expired_files(store)) if span.date not in present)
    spans = [*spans, *expired]
    feeds = (
        [feed for feed in label_feeds(store) if feed["sha256"]] if task.has_adverse_rates else []
    )
    # Release 0.1 let such a task see late labels too early, so what it computed is stale.
    rule = "" if task.calendar_time else " from the end of a batch"

    def fingerprint(span: Span) -> str:
        read = {
            f"{past.date} {file}" for past in sources(span, spans, back) for file in past.content
        }
        read |= {feed["ingest_id"] + rule for feed in feeds if span.sees(times_of(feed), back)}
        return hashlib.sha256(str(sorted(read)).encode()).hexdigest()[:16]

    return [*map(fingerprint, targets)]


def stale_dates(store: Store, task: Task) -> list[date]:
    """List the batches whose history is not what it would be if it were computed now."""
    if not task.history_columns:
        return []
    batches, definitions = stored_batches(store).values(), task.definitions(task.history_columns)
    spans = spans_of(files_of(batches))
    pairs = zip(spans, fingerprints(store, task, spans, spans), strict=True)
    stale = {span.date for span, now in pairs if span.made_from != now}
    return sorted(stale | {batch.date for batch in batches if batch.defined_otherwise(definitions)})


def stale_notes(store: Store, task: Task, among: Iterable[date] | None = None) -> list[str]:
    stale = stale_dates(store, task)
    if not (stale := stale if among is None else sorted({*stale} & {*among})):
        return []
    days = " to ".join(map(str, sorted({stale[0], stale[-1]})))
    return [f"The history features of {days} are stale. `nightscore rebuild` computes them again."]
