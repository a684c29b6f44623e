"""Reads the lists that a task's rules look up, cleaned as the column that they are for."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from ...udfs.arrow import pc
from ...udfs.cleaning.erased import ERASED
from ...udfs.names import NameIndex
from ..errors import InputError
from ..records.rules import Rules, setting
from ..records.tokens import numbers_masked, require_same_key
from ..runs.run import Run
from ..task import Task
from ..task.columns import Source
from . import input_columns
from .files import named_apart, open_files
from .headers import InputColumn
from .inputs import Input, find_inputs, reading
from .layout import top_rows
from .opening import laid_out
from .sources import looks_like_a_catalog_name, table_input
from .staged import stage_files

MOST_VALUES = 5_000_000


def read_rules(run: Run) -> Rules:
    """Return the task's rules, with their lists as they are now."""
    lists = {}
    for rule in run.task.decision.rules:
        if rule.column and rule.in_:
            try:
                with numbers_masked(run.task.tokens):
                    lists[rule.name] = _values(run, rule.column, rule.in_)
            except InputError as refusal:
                raise InputError(f"{setting(rule)}: {refusal}") from None
    return Rules(run.task, lists)


def _values(run: Run, name: str, place: str) -> pa.Array:
    """Erased people are left out. Any other cell that cannot be read might be the one to block."""
    task, column = run.task, _column(run.task, name)
    if name in task.tokens:
        require_same_key(run.store)
    is_table = looks_like_a_catalog_name(place)
    inputs = [table_input(place, task.spark)] if is_table else find_inputs([place], [])
    source = task.source.without_layout
    files = [
        file
        for input in inputs
        for file in open_files(run, [input], _for(input, source, column.names), [column], [], True)
    ]
    if not files:
        return pa.array([], Rules(task).types[name])
    staged = stage_files(run, named_apart(files))
    if staged.rows > MOST_VALUES:
        raise InputError(f"Its list has {staged.rows:,} rows, and the limit is {MOST_VALUES:,}.")
    if faults := [fault for fault in staged.faults if fault.reason != ERASED]:
        raise InputError(f"Every row of its list must be readable, but there are {faults[0]}.")
    values = staged.records.collect([name])[name].unique().drop_null()
    if values.type == pa.string():  # a name pasted from a page may have no-break spaces
        values = pa.concat_arrays([values, pc.replace_substring(values, "\xa0", " ")]).unique()
    return values.sort()


def _column(task: Task, name: str) -> InputColumn:
    if name in task.columns and not task.columns[name].sql:
        read = input_columns.column(task, name, required=False)
    else:
        read = InputColumn(task.stored_columns[name].rule(name), ())
    rule = replace(read.rule, is_free_text=False, may_be_guarded=True)
    return InputColumn(rule, (*read.names, name), advice="Give the list's column that name.")


def _for(input: Input, source: Source, names: Sequence[str]) -> Source:
    """A file with one value to a line needs no header."""
    if input.kind not in ("delimited", "workbook"):
        return source
    opened, layout = laid_out(input, source, names)
    with reading(opened):
        rows = top_rows(opened.location, source.model_copy(update={"separator": None}))
    is_one_column = not any(any(row.cells[1:]) for row in rows if row.separator != " ")
    if NameIndex(layout.names).find(*names) or not is_one_column:
        return source
    return source.model_copy(update={"names": names[-1:], "separator": ","})
