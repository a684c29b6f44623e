"""Refuses a task whose parts do not fit together, before any work is done."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from ...udfs.names import bare
from ..errors import nearest
from .columns import names_in
from .combinations import check_recipe
from .history import ABOUT, OF_NUMBERS, SECONDS
from .schema import Task

# Jobs write columns with these names beside the declared ones.
RESERVED = {
    *("source_file", "source_row", "batch_date", "ingest_id", "label", "model_version", "run_id"),
    *("probability", "flag", "reasons", "expected_loss", "anomaly_score", "seen_in_training"),
}
RESERVED_BESIDE_KEY = {"replaced_by", "known_on", "source", "sequence", "record_ingest_id"}
GROUP_TYPES = ("code", "category", "boolean")
NUMBERS = ("number", "integer")


class _Role(NamedTuple):
    """The columns that one setting names, and the types that they may have."""

    columns: Iterable[str | None]
    types: tuple[str, ...] | None = None  # None allows any type


def check(task: Task) -> None:
    _check_history(task)
    _check_column_names(task)
    _check_tokens(task)
    _check_roles(task)
    _check_months(task)
    _check_policy(task)
    _check_late_rows(task)
    _check_retention(task)
    check_recipe(task)


def _check_history(task: Task) -> None:
    for entity, history in task.history.items():
        measures = list(history.measures(task.amount))
        if not measures:
            raise ValueError(f"history.{entity}: give a measure, as in {{count: [1d, 7d]}}")
        if not task.time:
            raise ValueError("history needs the task's time")
        for measure in measures:
            if measure.name in OF_NUMBERS and not measure.of:
                raise ValueError(
                    f"history.{entity}.{measure.name} needs the task's amount, or `of`"
                )
    for name in {name for column in task.history_columns.values() for name in column.uses}:
        if name in task.history_columns:
            raise ValueError(f'history: "{name}" is a history feature itself')


def _check_months(task: Task) -> None:
    is_in_months = task.time_unit == "months" and not task.calendar_time
    for name, column in task.history_columns.items():
        if is_in_months and not column.months:
            raise ValueError(f"history: {name} needs a window in months, as its time is: 6mo")
    if not (task.label.event or any(column.months for column in task.history_columns.values())):
        return
    if not (task.time and (task.calendar_time or is_in_months)):
        raise ValueError("months need the task's time: a date, or a number with time_unit: months")
    if task.label.event and not task.entity:
        raise ValueError("label.event needs the task's entity, whose later snapshots it looks at")
    if task.label.event and task.has_adverse_rates:
        raise ValueError("history: an adverse_rate of label.event would tell a model the future")


def _check_policy(task: Task) -> None:
    for rule in task.decision.rules:
        for name in sorted(rule.uses & task.stored_columns.keys()):
            if objection := task.objection_to_deciding(name):
                raise ValueError(f'decision.rules.{rule.name} cannot read "{name}": {objection}')
    for name in task.score_columns:
        if name in task.key:
            raise ValueError(
                f'key: `scores` needs the name "{name}" for its own. Give yours another, as in '
                f"my_{name}: {{from: {name}}}"
            )


def _check_late_rows(task: Task) -> None:
    settings = {
        "source.late_days": task.source.late_days,
        "label.table": task.label.table,
        "label.query": task.label.query,
    }
    for setting, value in settings.items():
        if value and not task.key:
            raise ValueError(f"{setting} needs the task's key, since a table's rows have no order")


def _check_retention(task: Task) -> None:
    windows = [
        column.seconds / SECONDS["d"]
        + (task.label.known_after_days if column.measure == "adverse_rate" else 0)
        for column in task.history_columns.values()
    ]
    looked_at = math.ceil(max(windows, default=0)) + task.source.late_days
    needed = max(looked_at, task.label.matures_after_days, 31 * task.label.horizon)
    if task.retention.days and task.retention.days < needed:
        raise ValueError(
            f"retention.days must be at least {needed}, or records would go while history, "
            "late_days or maturing labels still need them"
        )


def _check_tokens(task: Task) -> None:
    def spellings(name: str) -> set[str]:
        return set(map(bare, task.columns[name].from_ or (name,)))

    token_headers = set().union(*map(spellings, task.tokens))
    for name, column in task.columns.items():
        if not (column.token or column.sql) and spellings(name) & token_headers:
            raise ValueError(
                f"columns.{name} would store in the open what another hides as a token"
            )


def _check_column_names(task: Task) -> None:
    taken = RESERVED | {f"{name}_band" for name, column in task.columns.items() if column.bands}
    taken |= {f"{name}_special" for name, column in task.columns.items() if column.special}
    taken |= RESERVED_BESIDE_KEY & set(task.key) | task.history_columns.keys()
    if clashes := sorted(taken & task.columns.keys()):
        raise ValueError(
            f'columns: Nightscore writes its own "{clashes[0]}". '
            f"Give yours another name, as in my_{clashes[0]}: {{from: {clashes[0]}}}"
        )
    uncomputed = {name for name, column in task.stored_columns.items() if column.expression}
    for name, column in task.stored_columns.items():
        if history_used := sorted(names_in(column.expression or "") & task.history_columns.keys()):
            raise ValueError(
                f'columns.{name}: "{history_used[0]}" is computed after the derived columns'
            )
        if used_too_early := sorted(names_in(column.expression or "") & uncomputed):
            raise ValueError(
                f'columns.{name}: "{used_too_early[0]}" must be declared before its use'
            )
        uncomputed.discard(name)


def _roles(task: Task) -> dict[str, _Role]:
    """Return each setting that names columns, by its path in the task file."""
    histories = task.history.values()
    counted_distinct = [c.of for c in task.history_columns.values() if c.measure not in OF_NUMBERS]
    measured = [c.of for c in task.history_columns.values() if c.measure in OF_NUMBERS]
    (exposure_columns, _), pricing = task.exposure, task.audit.pricing
    monotone = getattr(task.model.params, "monotone", ())
    return {
        "key": _Role(task.key),
        "entity": _Role(task.entity),
        "time": _Role([task.time], ("date", "timestamp", *NUMBERS)),
        "amount": _Role([task.amount], NUMBERS),
        "loss_given_default": _Role(exposure_columns, NUMBERS),
        "protected": _Role(task.protected),
        "history": _Role([*task.history, *counted_distinct]),
        "history.of": _Role([history.of for history in histories], NUMBERS),
        "history's measures": _Role(measured, (*NUMBERS, "boolean")),
        "queue.entity": _Role([task.queue.entity]),
        "reasons.words": _Role(task.reasons.words),
        **{
            f"reasons.codes.{code}": _Role(
                n for n in reason.features if not _is_of_history(task, n)
            )
            for code, reason in task.reasons.codes.items()
        },
        "decision.rules": _Role([rule.column for rule in task.decision.rules]),
        "audit.controls": _Role(task.audit.controls, (*NUMBERS, *GROUP_TYPES)),
        "audit.pricing.column": _Role([pricing and pricing.column], NUMBERS),
        "audit.pricing.controls": _Role(
            pricing.controls if pricing else (), (*NUMBERS, *GROUP_TYPES)
        ),
        "audit.estimate_race.surname": _Role(task.audit.estimated_from[:1], ("text", "category")),
        "audit.estimate_race.zip": _Role(
            task.audit.estimated_from[1:], ("text", "category", "code", *NUMBERS)
        ),
        "monitor.ignore": _Role(task.monitor.ignore),
        "prepare.log": _Role(task.prepare.log, NUMBERS),
        "model.params.monotone": _Role(monotone, (*NUMBERS, "boolean")),
        **{f"features.{part}": _Role(names) for part, names in task.features},
        "features.monotone": _Role(
            (n for n in task.features.monotone if not _is_of_history(task, n)),
            (*NUMBERS, "boolean"),
        ),
    }


def _is_of_history(task: Task, name: str) -> bool:
    """A reason's code may name such a feature after `history` has dropped it."""
    stems = (f"{entity}_{measure}_" for entity in task.identifying_columns for measure in ABOUT)
    return name.startswith(tuple(stems))


def _check_roles(task: Task) -> None:
    columns = task.stored_columns
    for role, (names, types) in _roles(task).items():
        for name in filter(None, names):
            if name not in columns:
                raise ValueError(
                    f'{role}: "{name}" is not among the columns. {nearest(name, columns)}'
                )
            if types and columns[name].type not in types:
                raise ValueError(f'{role}: "{name}" must be of type {" or ".join(types)}')
    for name in task.protected:
        if columns[task.group_column(name)].type not in GROUP_TYPES:
            raise ValueError(f'protected: "{name}" must be a category, or be given bands')
    if task.audit.pricing and not task.protected:
        raise ValueError("audit.pricing needs a protected column")
    for name in {*task.audit.estimated_from} & {*task.tokens}:
        raise ValueError(f'audit.estimate_race: "{name}" is stored as a token, which tells nothing')
    intersected = {name for names in task.audit.intersections for name in names}
    for name in intersected - task.protected.keys():
        raise ValueError(f'audit.intersections: "{name}" is not a protected column')
    for name in task.key:
        if columns[name].expression:
            raise ValueError(f'key: "{name}" is derived, but a key must be read from the file')
