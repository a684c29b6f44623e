"""Adds the history features to records: one shuffle by each entity, of the few columns needed."""

from collections.abc import Iterator, Sequence
from datetime import date

import pyarrow as pa

from ...udfs.history import ENTITY, IS_TARGET, TIME, Measuring, Window, measured
from ...udfs.labels import LATE, MICROS, MICROS_PER_DAY, LabelClock
from ..engine.scan import AnnotationFiles, Scan
from ..engine.shuffle import Selection, annotate
from ..records.batches import Batch
from ..records.history_spans import FAR, Span, files_of, label_clock, reach, sources, spans_of
from ..records.labels import with_late_labels
from ..records.times import moment
from ..records.workspace import live_records
from ..runs.run import Run
from ..task import Task
from ..task.history import SECONDS
from ..task.schema import KEY


def with_history(run: Run, records: Scan, batches: Sequence[Batch], kept: Sequence[Batch]) -> Scan:
    """`batches` describe the records, and `kept` are the stored ones that stay beside them."""
    task, back = run.task, reach(run.task)
    targets = spans_of(files_of(batches))
    spans = [*targets, *spans_of(files_of(kept))]
    needed = {source.date for span in targets for source in sources(span, spans, back)}
    past = [batch for batch in kept if batch.date in needed]
    used = sorted({name for column in task.history_columns.values() for name in column.uses})
    for batch in past:
        batch.require(task.definitions([*used, KEY, "label"] if task.has_adverse_rates else used))
    scans = [_prepared(run, records, batches)]
    if past:
        scans.append(_prepared(run, live_records(run, past), past))

    clock = label_clock(task, [*batches, *kept])
    for entity in task.history:
        files = []
        for group in _groups(targets, spans):
            days = {source.date for span in group for source in sources(span, spans, back)}
            earliest = max(min(span.times[0] for span in group) - back, -FAR)
            seen = [scans[0].where_in("batch_date", days)]
            seen += [stored.in_partitions("batch_date", days) for stored in scans[1:]]
            seen = [rows.where(f"{TIME} > {earliest}") for rows in seen]
            files += _of_entity(task, entity, seen, {span.date for span in group}, clock)
        names = [name for name, column in task.history_columns.items() if column.entity == entity]
        records = records.with_annotations(files, {f"_{name}": pa.float64() for name in names})
    return records.with_columns({name: f"_{name}" for name in task.history_columns})


def _prepared(run: Run, records: Scan, batches: Sequence[Batch]) -> Scan:
    if run.task.has_adverse_rates:
        records = with_late_labels(run, records, batches)
        if run.task.label.adverse_only:
            records = records.with_columns({"label": "coalesce(label, 0)"})
    return records.with_columns({TIME: moment(run.task, records)})


def _groups(targets: Sequence[Span], spans: Sequence[Span]) -> Iterator[list[Span]]:
    """Dates are computed together as long as time alone keeps later batches from earlier ones."""
    starts: dict[date, int] = {}
    for span in spans:
        starts[span.date] = min(starts.get(span.date, FAR), span.times[0])
    group, latest = [], -FAR
    for day, start in sorted(starts.items()):
        if group and start <= latest:
            yield group
            group, latest = [], -FAR
        for span in (span for span in targets if span.date == day):
            group.append(span)
            latest = max(latest, span.times[1])
    if group:
        yield group


def _of_entity(
    task: Task, entity: str, scans: Sequence[Scan], days: set[date], clock: LabelClock
) -> AnnotationFiles:
    """Measure the first scan's records of some days. All other rows are only their past."""
    delay = round(MICROS_PER_DAY * task.label.known_after_days)
    windows = [
        Window(
            f"_{name}",
            column.measure,
            MICROS * column.seconds,
            column.of,
            delay,
            MICROS * SECONDS[column.window_unit],
            column.months,
        )
        for name, column in task.history_columns.items()
        if column.entity == entity
    ]
    columns = [TIME, *sorted({window.of for window in windows if window.of})]
    if any(window.measure == "adverse_rate" for window in windows):
        columns += ["label", "batch_date", LATE]
    records, *past = (
        r.where(f"`{entity}` IS NOT NULL").with_columns({ENTITY: entity}) for r in scans
    )
    records = records.with_columns({IS_TARGET: records.is_in("batch_date", days)})
    inputs = [
        Selection(rows, [name for name in (*columns, IS_TARGET) if name in rows.types])
        for rows in (records, *past)
    ]
    return annotate(
        measured, [ENTITY], *inputs, shared=Measuring(windows, clock, bool(task.calendar_time))
    )
