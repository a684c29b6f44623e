"""Adds the history features to records: one shuffle by each entity, of the few columns needed."""

import math
from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial, reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from ...udfs.history import ENTITY, LATE, PLACE, TIME, Window, measured
from ..records.batches import Batch
from ..records.history_spans import FAR, MICROS, Span, files_of, reach, sources, spans_of
from ..records.labels import late_labels, live_records
from ..runs.run import Run
from ..task import Task
from ..task.schema import KEY
from ..warehouse.store import among
from .moments import known_at, moment

ROWS_PER_TASK = 2_000_000


def with_history(
    run: Run, records: DataFrame, own: Sequence[Batch], kept: Sequence[Batch]
) -> DataFrame:
    """`own` describes the records, and `kept` are the stored ones that stay beside them."""
    task, back = run.task, reach(run.task)
    targets = spans_of(files_of(own))
    spans = [*targets, *spans_of(files_of(kept))]
    needed = {source.date for span in targets for source in sources(span, spans, back)}
    past = [batch for batch in kept if batch.date in needed]
    used = sorted({name for column in task.history_columns.values() for name in column.uses})
    for batch in past:
        batch.require(task.definitions([*used, *[KEY, "label"] * task.has_adverse_rates]))
    columns = dict.fromkeys([*PLACE, *task.key, *used, "label"])
    rows = records.select(*columns, F.lit(True).alias("_is_new"))
    if past:
        rows = rows.unionByName(
            live_records(run, past).select(*columns, F.lit(False).alias("_is_new"))
        )
    rows = rows.withColumn(TIME, moment(task))
    size = sum(batch.rows for batch in (*own, *past))
    tasks = max(run.spark.sparkContext.defaultParallelism, math.ceil(size / ROWS_PER_TASK))
    late = _late_labels(run, [*own, *past])
    for entity in task.history:
        parts = []
        for group in _groups(targets, spans):
            days = {source.date for span in group for source in sources(span, spans, back)}
            earliest = min(span.times[0] for span in group) - back
            seen = rows.where(among("batch_date", days)).where(F.col(TIME) > earliest)
            parts.append(_of_entity(task, entity, seen, {span.date for span in group}, late, tasks))
        records = records.join(reduce(DataFrame.union, parts), PLACE, "left")
    return records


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


def _late_labels(run: Run, batches: Sequence[Batch]) -> DataFrame | None:
    late = late_labels(run, batches) if run.task.has_adverse_rates else None
    in_order = F.sort_array(F.collect_list(F.struct("known_on", "sequence", "label")))
    return late and late.groupBy("batch_date", *run.task.record_key).agg(in_order.alias(LATE))


def _of_entity(
    task: Task, entity: str, rows: DataFrame, days: set[date], late: DataFrame | None, tasks: int
) -> DataFrame:
    delay = round(MICROS * 86_400 * task.label.known_after_days)
    windows = [
        Window(name, own.measure, MICROS * own.seconds, own.of, delay)
        for name, own in task.history_columns.items()
        if own.entity == entity
    ]
    is_target = F.col("_is_new") & F.expr(among("batch_date", days))
    sent = [F.col(entity).alias(ENTITY), F.col(TIME)]
    sent += [F.when(is_target, F.col(name)).alias(name) for name in PLACE]
    sent += [F.col(name) for name in sorted({own.of for own in windows if own.of})]
    if any(own.measure == "adverse_rate" for own in windows):
        silence = F.lit(0 if task.label.adverse_only else None)
        sent.append(F.coalesce("label", silence).alias("label"))
        if late:
            rows = rows.join(late, ["batch_date", *task.record_key], "left")
            dated = F.transform(
                LATE,
                lambda own: F.struct(
                    known_at(task, own.known_on, F.col(TIME)).alias("known_at"),
                    own.label.alias("label"),
                ),
            )
            sent.append(dated.alias(LATE))
    schema = ["batch_date date, source_file string, source_row bigint"]
    schema += [f"`{own.name}` double" for own in windows]
    together = rows.where(F.col(entity).isNotNull()).select(sent).repartition(tasks, ENTITY)
    return together.mapInArrow(partial(measured, windows), ", ".join(schema))
