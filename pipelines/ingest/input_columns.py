"""The columns that a task asks of a file."""

from dataclasses import replace
from datetime import date

from ...udfs.cleaning.rule import Rule
from ..records.batches import today
from ..records.tokens import token_key
from ..task import Task
from ..task.columns import usual_century
from .headers import InputColumn


def record_columns(
    task: Task, required: tuple[str, ...] = (), day: date | None = None
) -> list[InputColumn]:
    """Every column that is read rather than derived, and the label. `day` is the batch's."""
    wanted = []
    for name, declared in task.columns.items():
        if not declared.sql:
            wanted.append(column(task, name, name in (*task.key, *required), day))
        if declared.special:
            codes = Rule(f"{name}_special", "special", allowed=declared.special, unit=declared.unit)
            wanted.append(replace(wanted[-1], rule=codes))
    return [*wanted, label(task)]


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
        rule, declared.from_ or (name,), is_optional, is_as_in_file=bool(declared.from_)
    )


def label(task: Task) -> InputColumn:
    recode = dict.fromkeys(task.label.adverse, "1") | dict.fromkeys(task.label.favourable, "0")
    rule = Rule("label", "label", task.label.unknown, recode)
    return InputColumn(rule, (task.label.column,), optional=True, is_as_in_file=True)


def _two_digit_years(task: Task, name: str) -> str | None:
    """What the column's name or its use says, where the task does not."""
    is_of_an_age = any(task.is_made_from(name, group) for group in task.protected)
    return "past" if is_of_an_age else usual_century(name)
