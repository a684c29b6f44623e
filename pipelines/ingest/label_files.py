"""Labels that come in a second file, one to a line, in the order of the first file's rows."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from ..engine.shuffle import joined
from ..errors import InputError, listed
from ..runs.run import Run
from ..task import Task
from ..task.schema import ROW_KEY
from . import input_columns
from .files import hashed, open_files
from .inputs import Input, beside
from .opening import File
from .staged import Staged, stage_files


def set_apart(task: Task, inputs: Sequence[Input]) -> tuple[list[Input], dict[str, Input]]:
    """Return the inputs that hold records, and the label file of each that has one, by its path."""
    if not (pattern := task.label.files):
        return list(inputs), {}
    given = [input for input in inputs if fnmatchcase(input.name, pattern)]
    tables = [input for input in inputs if input not in given]
    if not tables:
        raise InputError(f"{listed(i.name for i in given)}: give the file that it labels as well.")
    if len(tables) == len(given) == 1:
        return tables, {tables[0].path: given[0]}
    pairs = {}
    for table in tables:
        stem = table.name.split(".")[0]
        named = [i for i in given or beside(table, pattern) if _is_named_after(i.name, stem)]
        if len(named) > 1:
            raise InputError(f"{listed(i.name for i in named)} could each label {table.name}.")
        if named:
            pairs[table.path] = named[0]
    if unpaired := [input.name for input in given if input not in pairs.values()]:
        raise InputError(f"{listed(unpaired)}: a label file's name must start with its table's.")
    return tables, pairs


def open_label_files(run: Run, pairs: dict[str, Input]) -> dict[str, File]:
    source = run.task.source.model_copy(
        update={"names": (run.task.label.column,), "separator": ","}
    )
    columns = [input_columns.label(run.task)]
    files = [open_files(run, [input], source, columns, [])[0] for input in pairs.values()]
    return dict(zip(pairs, hashed(run, files), strict=True)) if files else {}


def with_label_files(run: Run, staged: Staged, label_files: dict[str, File]) -> Staged:
    """Join by position, which is safe only if both files have the same number of rows."""
    pairs = [
        (file, label_files[file.input.path])
        for file in staged.files
        if file.input.path in label_files
    ]
    if not pairs:
        return staged
    labels = stage_files(run, [label_file.named(file.name) for file, label_file in pairs])
    if labels.faults:
        raise InputError(f"Every label must be readable, but there are {labels.faults[0]}.")
    for file, label_file in pairs:
        rows, lines = (part.rows_by_file[file.name] for part in (staged, labels))
        if rows != lines:
            raise InputError(
                f"{file.name} has {rows:,} rows, but {label_file.name} has {lines:,} labels. "
                "They are matched by position, so there must be as many."
            )
    by_position = labels.records.with_columns({"_label": "label"})
    records = joined(staged.records, by_position, ROW_KEY, ["_label"])
    return replace(staged, records=records.with_columns({"label": "_label"}))


def _is_named_after(name: str, stem: str) -> bool:
    return name.startswith(stem) and not name[len(stem) : len(stem) + 1].isalnum()
