"""Refuses a task whose parts do not fit together, before any work is done."""

from ...udfs.names import bare
from ..errors import nearest
from .columns import names_in
from .combinations import check_recipe
from .schema import Task

# Jobs put these beside a task's own columns.
RESERVED = {
    *("source_file", "source_row", "batch_date", "ingest_id", "label", "model_version", "run_id"),
    *("probability", "flag", "reasons", "expected_loss", "anomaly_score", "seen_in_training"),
}
RESERVED_BESIDE_KEY = {"replaced_by", "known_on", "source", "sequence", "record_ingest_id"}
GROUP_TYPES = ("code", "category", "boolean")
NUMBERS = ("number", "integer")


def check(task: Task) -> None:
    _check_history(task)
    _check_column_names(task)
    _check_tokens(task)
    _check_roles(task)
    check_recipe(task)


def _check_history(task: Task) -> None:
    for entity, history in task.history.items():
        if not (measures := list(history.measures(task.amount))):
            raise ValueError(f"history.{entity}: give a measure, as in {{count: [1d, 7d]}}")
        if not task.time:
            raise ValueError("history needs the task's time")
        for _, measure, of, _ in measures:
            if measure in ("sum", "mean", "against_usual") and not of:
                raise ValueError(f"history.{entity}.{measure} needs the task's amount, or `of`")
    for name in {name for own in task.history_columns.values() for name in own.uses}:
        if name in task.history_columns:
            raise ValueError(f'history: "{name}" is a history feature itself')


def _check_tokens(task: Task) -> None:
    def spellings(name: str) -> set[str]:
        return set(map(bare, task.columns[name].from_ or (name,)))

    hidden = set().union(*map(spellings, task.tokens))
    for name, column in task.columns.items():
        if not (column.token or column.sql) and spellings(name) & hidden:
            raise ValueError(
                f"columns.{name} would store in the open what another hides as a token"
            )


def _check_column_names(task: Task) -> None:
    taken = RESERVED | {f"{name}_band" for name, column in task.columns.items() if column.bands}
    taken |= {f"{name}_special" for name, column in task.columns.items() if column.special}
    taken |= RESERVED_BESIDE_KEY & set(task.key) | task.history_columns.keys()
    if clash := sorted(taken & task.columns.keys()):
        raise ValueError(
            f'columns: Nightscore writes its own "{clash[0]}". '
            f"Give yours another name, as in my_{clash[0]}: {{from: {clash[0]}}}"
        )
    uncomputed = {name for name, column in task.stored_columns.items() if column.expression}
    for name, column in task.stored_columns.items():
        if late := sorted(names_in(column.expression or "") & task.history_columns.keys()):
            raise ValueError(f'columns.{name}: "{late[0]}" is computed after the derived columns')
        if early := sorted(names_in(column.expression or "") & uncomputed):
            raise ValueError(f'columns.{name}: "{early[0]}" must be declared before its use')
        uncomputed.discard(name)


def _check_roles(task: Task) -> None:
    columns = task.stored_columns
    roles = {
        "key": (task.key, None),
        "entity": (task.entity, None),
        "time": ([task.time], ("date", "timestamp", *NUMBERS)),
        "amount": ([task.amount], NUMBERS),
        "loss_given_default": (task.exposure[0], NUMBERS),
        "protected": (task.protected, None),
        "history": (
            [*task.history, *(n for own in task.history.values() for n in own.distinct)],
            None,
        ),
        "history.of": ([own.of for own in task.history.values()], NUMBERS),
        "queue.entity": ([task.queue.entity], None),
        "reasons.words": (task.reasons.words, None),
        "audit.controls": (task.audit.controls, (*NUMBERS, *GROUP_TYPES)),
        "monitor.ignore": (task.monitor.ignore, None),
        "prepare.log": (task.prepare.log, NUMBERS),
        "model.params.monotone": (
            getattr(task.model.params, "monotone", ()),
            (*NUMBERS, "boolean"),
        ),
        **{f"features.{part}": (names, None) for part, names in task.features},
    }
    for role, (names, types) in roles.items():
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
    for name in {
        name for names in task.audit.intersections for name in names
    } - task.protected.keys():
        raise ValueError(f'audit.intersections: "{name}" is not a protected column')
    for name in task.key:
        if columns[name].expression:
            raise ValueError(f'key: "{name}" is derived, but a key must be read from the file')
