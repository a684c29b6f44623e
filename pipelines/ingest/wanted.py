"""The columns that a task asks of a file."""

from dataclasses import fields

from ...udfs.cleaning.rule import Rule
from ..task import Task
from ..tokens import token_key
from .opening import Wanted

_SHARED_SETTINGS = {field.name for field in fields(Rule)}


def record_columns(task: Task, required: tuple[str, ...] = ()) -> list[Wanted]:
    """Every column that is read rather than derived, and the label."""
    read = [name for name, column in task.columns.items() if not column.sql]
    return [*(column(task, name, name in (*task.key, *required)) for name in read), label(task)]


def column(task: Task, name: str, required: bool) -> Wanted:
    declared = task.columns[name]
    secret = token_key() if declared.token else None
    rule = Rule(
        name, required=required, secret=secret, **declared.model_dump(include=_SHARED_SETTINGS)
    )
    is_optional = (declared.optional or bool(declared.fallback)) and not required
    return Wanted(rule, declared.from_ or (name,), is_optional)


def label(task: Task) -> Wanted:
    recode = dict.fromkeys(task.label.adverse, "1") | dict.fromkeys(task.label.favourable, "0")
    rule = Rule("label", "label", task.label.unknown, recode)
    return Wanted(rule, (task.label.column,), optional=True)
