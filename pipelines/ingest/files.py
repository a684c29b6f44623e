"""Opens all of an ingest's files, and has the executors identify and cut them."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from ...udfs.errors import UnreadableFile
from ...udfs.location import MIB, Location
from ...udfs.masking import masked
from ...udfs.reading.survey import survey
from ...udfs.staging import attempt
from ..errors import InputError, listed
from ..runs.run import Run
from ..task.columns import Source
from .delta_source import open_table
from .headers import InputColumn
from .inputs import Input
from .opening import File, open_file

log = logging.getLogger(__name__)

SPLIT_BYTES = 128 * MIB


def open_files(
    run: Run,
    inputs: Sequence[Input],
    source: Source,
    columns: Sequence[InputColumn],
    notes: list[str],
    may_be_empty: bool = False,
) -> list[File]:
    """The inputs that have rows, each with its hash and its splits."""
    files, empty = [], []
    for input in inputs:
        if input.kind == "delta":
            file = open_table(run.spark, input, source, columns)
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
    calls = [(file, (file.input.location, file.plan.layout, SPLIT_BYTES)) for file in unknown]
    surveys = iter(on_executors(run, survey, calls, f"Checking {counted_files(files)}"))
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


def on_executors[Result](
    run: Run, work: Callable[..., Result], calls: Sequence[tuple[File, tuple]], doing: str
) -> list[Result]:
    """Make each call in a Spark task of its own or, for a file in the driver's memory, here."""
    is_here = [file.input.location.content is not None for file, _ in calls]
    sent = [
        (work, *arguments) for (_, arguments), here in zip(calls, is_here, strict=True) if not here
    ]
    context = run.spark.sparkContext if sent else None
    log.info(doing)
    answers = iter(context.parallelize(sent, len(sent)).map(attempt).collect() if context else ())
    results: list[Any] = [
        attempt((work, *arguments)) if here else next(answers)
        for (_, arguments), here in zip(calls, is_here, strict=True)
    ]
    for (file, _), result in zip(calls, results, strict=True):
        if isinstance(result, UnreadableFile):
            raise InputError(f"{file.input.name} {result}")
    return results


def counted_files(files: Sequence[File]) -> str:
    return files[0].name if len(files) == 1 else f"{len(files):,} files"


def parquet_files(folder: Location) -> list[Location]:
    return [(folder / file.base_name) for file in folder.listing() if file.extension == "parquet"]
