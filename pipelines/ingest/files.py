"""Opens all of an ingest's files, and has tasks identify and cut them."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from ...udfs.location import MIB
from ...udfs.masking import masked
from ...udfs.staging import survey_file
from ..engine.local import LocalEngine
from ..errors import InputError, listed
from ..runs.run import Run
from ..task.columns import Source
from .delta_source import open_table
from .headers import InputColumn
from .inputs import Input
from .opening import File, open_file

log = logging.getLogger(__name__)

SPLIT_BYTES = 128 * MIB
BYTES_PER_ROW = 50  # at the least, as a guess by which small files come to share a task


def open_files(
    run: Run,
    inputs: Sequence[Input],
    source: Source,
    columns: Sequence[InputColumn],
    notes: list[str],
    may_be_empty: bool = False,
) -> list[File]:
    """Open the inputs that have rows, each with its hash and its splits."""
    files, empty = [], []
    for input in inputs:
        if input.kind == "delta":
            file = open_table(input, source, columns)
        else:
            file = open_file(input, source, columns)
        if file:
            files.append(file)
        else:
            empty.append(input.name)
    if not files and not may_be_empty:
        raise InputError(f"{listed(empty)}: empty, with a header but no rows.")
    if empty:
        notes.append(f"A header but no rows: {listed(empty)}.")
    if unused := dict.fromkeys(name for file in files for name in file.unused):
        names = map(masked, unused) if run.task.tokens else unused
        notes.append(f"Not in the task, so not stored: {listed(names)}.")
    unknown = [file for file in files if not file.survey]
    log.info("Checking %s", counted_files(files))
    calls = [(file, (file.input.name, file.input.location, file.plan.layout)) for file in unknown]
    surveys = iter(map_over_files(run, survey_file, calls, SPLIT_BYTES))
    files = [file if file.survey else replace(file, survey=next(surveys)) for file in files]
    if cut := [file.name for file in files if file.survey and file.survey.may_be_cut_short]:
        notes.append(f"The last line has no line end, so check that it is whole: {listed(cut, 3)}.")
    refuse_changed(inputs)
    return files


def refuse_changed(inputs: Iterable[Input]) -> None:
    """What was read of a file that is still being written is not what its hash stands for."""
    if changed := [input.name for input in inputs if input.has_changed]:
        raise InputError(
            f"{listed(changed, 3)} changed while it was read, so nothing was stored. Run this "
            "again once it is complete."
        )


def named_apart(files: Iterable[File], taken: Iterable[str] = ()) -> list[File]:
    """Give each file a name of its own, since the name can be part of a key."""
    names, named = set(taken), []
    for file in files:
        name, copy = file.name, 1
        while name in names:
            copy += 1
            name = f"{file.name} ({copy})"
        names.add(name)
        named.append(file.named(name))
    return named


def map_over_files[Item, Result](
    run: Run,
    function: Callable[[Any, Item], Result],
    items: Sequence[tuple[File, Item]],
    shared: Any,
) -> list[Result]:
    """Map on the run's engine or, for a workbook, which is in the driver's memory, here."""
    is_here = [file.input.location.content is not None for file, _ in items]
    size = sum(file.size for file in {id(file): file for file, _ in items}.values())
    results = {}
    for here, engine in (True, LocalEngine(run.engine.scratch)), (False, run.engine):
        chosen = [item for (_, item), place in zip(items, is_here, strict=True) if place == here]
        results[here] = iter(engine.map(function, chosen, shared, size // BYTES_PER_ROW))
    return [next(results[here]) for here in is_here]


def counted_files(files: Sequence[File]) -> str:
    return files[0].name if len(files) == 1 else f"{len(files):,} files"
