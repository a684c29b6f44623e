"""Lists the columns that a task needs from a file, each with its cleaning rule."""

from collections.abc import Collection
from dataclasses import replace
from datetime import date

from ...udfs.cleaning.rule import Rule
from ..records.batches import today
from ..records.tokens import token_key
from ..task import Task
from ..task.columns import usual_century
from .headers import InputColumn


def record_columns(
    task: Task,
    required: tuple[str, ...] = (),
    day: date | None = None,
    only: Collection[str] | None = None,
) -> list[InputColumn]:
    """Return every column that is read rather than derived, and the label, or `only` some.

    `day` is the batch's.
    """
    columns = []
    for name, declared in task.columns.items():
        if declared.sql or (only is not None and not {name, f"{name}_special"} & {*only}):
            continue
        columns.append(column(task, name, name in (*task.key, *required), day))
        if declared.special:
            codes = Rule(f"{name}_special", "special", allowed=declared.special, unit=declared.unit)
            columns.append(replace(columns[-1], rule=codes))
    return [read for read in (*columns, label(task)) if only is None or read.rule.name in only]


def column(task: Task, name: str, required: bool, day: date | None = None) -> InputColumn:
    declared = task.columns[name]
    rule = declared.rule(
        name,
        required=required,
        secret=token_key() if declared.token else None,
        is_free_text=declared.type == "text" and name not in task.columns_in_use,
        two_digit_years=declared.two_digit_years or _two_digit_years(task, name),
        batch_date=day or today(),
    )
    # Tonight's records have no outcome yet, and so none of the columns that it is made from.
    is_outcome = name in task.label_sources and name not in task.columns_with_roles
    is_optional = (declared.optional or bool(declared.fallback) or is_outcome) and not required
    return InputColumn(
        rule, declared.from_ or (name,), is_optional, has_exact_names=bool(declared.from_)
    )


def label(task: Task) -> InputColumn:
    recode = dict.fromkeys(task.label.adverse, "1") | dict.fromkeys(task.label.favourable, "0")
    rule = Rule("label", "label", task.label.unknown, recode)
    return InputColumn(rule, (task.label.column,), optional=True, has_exact_names=True)


def _two_digit_years(task: Task, name: str) -> str | None:
    """Guess a column's century from its use or its name, for when the task does not say."""
    is_protected_source = any(task.is_made_from(name, group) for group in task.protected)
    return "past" if is_protected_source else usual_century(name)
