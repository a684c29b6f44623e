"""The columns that are computed from a record's other columns."""

from collections.abc import Sequence

import pyarrow as pa

from ...udfs.derived_labels import LabelValues
from ...udfs.expressions.tree import Call, Case, Literal
from ..engine.scan import Scan
from ..records.expressions import HIDDEN, derived_columns, with_expression, with_task_expression
from ..task import Task
from .opening import File


def with_derived(records: Scan, task: Task, files: Sequence[File]) -> Scan:
    for column, sql in derived_columns(task):
        records = with_expression(records, task, column, sql, f"columns.{column.name}", HIDDEN)
    return _with_derived_label(records, task, files)


def with_derived_in_tasks(records: Scan, task: Task, files: Sequence[File]) -> Scan | None:
    """Plan them for the tasks that clean, or return None if one of them needs Spark."""
    for column, sql in derived_columns(task):
        planned = with_task_expression(records, column, sql, f"columns.{column.name}", HIDDEN)
        if not planned:
            return None
        records = planned
    return _with_derived_label(records, task, files)


def _with_derived_label(records: Scan, task: Task, files: Sequence[File]) -> Scan:
    if not (name := task.derived_label):
        return records
    # An expression such as `if(days_late > 90, 1, 0)` would take an absent column for good news.
    unlabelled = [file.name for file in files if task.label_sources & set(file.absent)]
    no_outcome = Literal(None, records.types[name])
    outcome = Case((records.is_in("source_file", unlabelled),), (no_outcome,), records[name])
    values = LabelValues(name, task.label.adverse, task.label.favourable, task.label.unknown)
    derived = Call(values.labels, (outcome,), pa.int32())
    return records.with_columns(
        {"_derived_label": derived, "label": "coalesce(label, _derived_label)"}
    )
