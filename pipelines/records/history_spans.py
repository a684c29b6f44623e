"""Which stored rows a batch's history rests on, and whether those have changed since."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from ..task import Task
from ..warehouse.store import Row, Store
from .batches import Batch, label_feeds, stored_batches

MICROS, FAR = 1_000_000, 2**62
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
    """From rows of `ingests`."""
    content: dict[tuple, set[str]] = {}
    for file in files:
        own = file["batch_date"], times_of(file), file["history"]
        content.setdefault(own, set()).add(f"{file['sha256']} {file['cleaning']}")
    return [Span(day, times, frozenset(own), made) for (day, times, made), own in content.items()]


def files_of(batches: Iterable[Batch]) -> list[Row]:
    return [file for batch in batches for file in batch.files]


def reach(task: Task) -> int:
    """How far back the longest window looks."""
    delay = 86_400 * task.label.known_after_days
    lengths = (
        own.seconds + delay * (own.measure == "adverse_rate")
        for own in task.history_columns.values()
    )
    return round(MICROS * max(lengths))


def sources(span: Span, among: Iterable[Span], reach: int) -> list[Span]:
    """A later batch is never one, so that a backfill sees what the night itself saw."""
    return [own for own in among if own.date <= span.date and span.sees(own.times, reach)]


def fingerprints(
    store: Store, task: Task, wanted: Iterable[Span], spans: Sequence[Span]
) -> list[str]:
    back = reach(task)
    feeds = [own for own in label_feeds(store) if own["sha256"]] if task.has_adverse_rates else []

    def fingerprint(span: Span) -> str:
        read = {f"{own.date} {file}" for own in sources(span, spans, back) for file in own.content}
        read |= {feed["ingest_id"] for feed in feeds if span.sees(times_of(feed), back)}
        return hashlib.sha256(str(sorted(read)).encode()).hexdigest()[:16]

    return [*map(fingerprint, wanted)]


def stale_dates(store: Store, task: Task) -> list[date]:
    """The batches whose history is not what it would be if it were computed now."""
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
