"""The months that a book of snapshots has, and the labels that `label.event` gives them."""

import json
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import pyarrow as pa

from ...udfs import event_labels
from ...udfs.aggregation import Aggregate
from ...udfs.event_labels import ENTITY, HAS_EVENT, LABEL, MONTH, Horizon
from ...udfs.expressions.tree import Literal
from ..engine.scan import Scan
from ..engine.shuffle import Selection, annotate
from ..errors import listed
from ..task import Task
from .batches import Batch, stored_batches
from .expressions import HIDDEN, with_expression
from .times import month
from .workspace import Workspace, live_records

# A month with less than this share of the rows of the one before has only strays.
LEAST_SHARE = 0.05


@dataclass(frozen=True)
class Book:
    """What was known of it on some day."""

    task: Task
    rows: dict[Batch, Counter[int]]  # of each batch, by month

    @classmethod
    def as_of(cls, work: Workspace, day: date) -> Book:
        task, definitions = work.task, work.task.definitions(work.task.event_columns)
        batches = [
            batch
            for batch in stored_batches(work.store).values()
            if batch.date <= day and not batch.defined_otherwise(definitions)
        ]
        unlogged = [batch for batch in batches if not all(file["months"] for file in batch.files)]
        counted = rows_by_month(task, live_records(work, unlogged)) if unlogged else {}
        last = int(np.datetime64(day, "M").astype(int)) if task.calendar_time else np.inf
        rows = {}
        for batch in batches:
            months = counted.get(batch.date, Counter()) if batch in unlogged else _logged(batch)
            rows[batch] = Counter({month: n for month, n in months.items() if month <= last})
        return cls(task, rows)

    @cached_property
    def months(self) -> list[int]:
        totals = sum(self.rows.values(), Counter())
        ordered = sorted(totals)
        pairs = zip([None, *ordered], ordered, strict=False)
        return [now for before, now in pairs if totals[now] >= LEAST_SHARE * totals[before]]  # pyright: ignore

    @cached_property
    def step(self) -> int:
        """The months from one snapshot to the next: 3 in a quarterly book."""
        return min(np.diff(self.months).tolist(), default=1)

    @property
    def horizon(self) -> Horizon:
        label = self.task.label
        on_exit = 0 if label.on_exit == "favourable" else None
        return Horizon(label.horizon, max(label.horizon // self.step, 1), on_exit)

    @cached_property
    def matured(self) -> list[int]:
        """List the months whose whole horizon is there, with no month missing."""
        ends = np.searchsorted(self.months, np.add(self.months, self.horizon.months), "right")
        return [m for at, m in enumerate(self.months) if ends[at] - at > self.horizon.snapshots]

    def batches_with(self, months: Collection[int]) -> list[Batch]:
        return [batch for batch, rows in self.rows.items() if not rows.keys().isdisjoint(months)]

    @property
    def notes(self) -> list[str]:
        expected = range(self.months[0], self.months[-1], self.step) if self.months else ()
        if not (missing := sorted(set(expected) - set(self.months))):
            return []
        names = np.array(missing, "datetime64[M]") if self.task.calendar_time else missing
        return [
            f"The book has no snapshots for month {listed(names, 3)}. Until they are ingested, "
            f"the {self.task.label.horizon} months before have no labels."
        ]


def rows_by_month(task: Task, records: Scan) -> dict[date, Counter[int]]:
    dated = records.with_columns({MONTH: month(task, records)}).where(f"{MONTH} IS NOT NULL")
    rows: dict[date, Counter[int]] = {}
    for group in dated.aggregate(["batch_date", MONTH], rows=Aggregate("count", MONTH)).to_pylist():
        rows.setdefault(group["batch_date"], Counter())[group[MONTH]] = group["rows"]
    return rows


def _logged(batch: Batch) -> Counter[int]:
    of_ingests = {file["ingest_id"]: json.loads(file["months"]) for file in batch.files}
    return sum((Counter(dict(pairs)) for pairs in of_ingests.values()), Counter())


def with_event_labels(
    work: Workspace, records: Scan, batches: Collection[Batch], book: Book
) -> Scan:
    """Only the batches that these records' horizons reach are read."""
    task, horizon = work.task, book.horizon
    for batch in batches:
        batch.require(task.definitions(task.event_columns))
    matured = {m for batch in batches for m in book.rows.get(batch, ())} & set(book.matured)
    if not matured:
        return records.with_columns({"label": Literal(None, pa.int32())})
    reached = {first + later for first in matured for later in range(horizon.months + 1)}
    reached &= set(book.months)

    def in_months(rows: Scan, months: Collection[int]) -> Scan:
        rows = rows.with_columns({ENTITY: task.entity[0], MONTH: month(task, rows)})
        return rows.where(f"{ENTITY} IS NOT NULL").where_in(MONTH, months)

    snapshots = in_months(live_records(work, book.batches_with(reached)), reached)
    event = pa.field(HAS_EVENT, pa.bool_())
    snapshots = with_expression(
        snapshots, task, event, task.label.event or "", "label.event", HIDDEN
    )
    inputs = (
        Selection(in_months(records, matured), [MONTH]),
        Selection(snapshots, [MONTH, HAS_EVENT]),
    )
    files = annotate(event_labels.event_labels, [ENTITY], *inputs, shared=horizon)
    return records.with_annotations(files, {LABEL: pa.int32()}).with_columns({"label": LABEL})
