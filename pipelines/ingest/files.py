"""Opens all of an ingest's files, and has tasks hash them."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from ...udfs.masking import masked
from ...udfs.names import bare
from ...udfs.reading.checksum import Checksum, rows_checksum
from ...udfs.staging import InputSplit, hash_file, hash_rows
from ..engine.local import LocalEngine, map_in_threads
from ..errors import InputError, NoRows, listed
from ..runs.run import Run
from ..task.columns import Source
from .delta_source import open_table
from .headers import InputColumn
from .inputs import Input
from .opening import File, open_file

log = logging.getLogger(__name__)

BYTES_PER_ROW = 50  # at the least, as a guess by which small files come to share a task


def open_files(
    run: Run,
    inputs: Sequence[Input],
    source: Source,
    columns: Sequence[InputColumn],
    notes: list[str],
    may_be_empty: bool = False,
) -> list[File]:
    """Open the inputs that have rows."""

    def opened(like: File | None, input: Input) -> File | None:
        if input.kind == "delta":
            return open_table(run.engine, input, source, columns, notes)
        if input.kind == "frame":
            from .frames import open_frame

            return open_frame(input, source, columns)
        return open_file(input, source, columns, like)

    first = opened(None, inputs[0])
    every = [first, *map_in_threads(opened, inputs[1:], first)]
    files = [file for file in every if file]
    empty = [input.name for input, file in zip(inputs, every, strict=True) if not file]
    if not files and not may_be_empty:
        if inputs[0].setting:
            raise NoRows(
                f"{inputs[0].name} has no rows for {run.batch_date}. Check --date, or run "
                "this again once they are there."
            )
        raise InputError(f"{listed(empty)}: empty, with a header but no rows.")
    if empty and not inputs[0].setting:
        notes.append(f"A header but no rows: {listed(empty)}.")
    dated_by = bare(inputs[0].on_date.column) if inputs[0].on_date else None
    if unused := dict.fromkeys(n for file in files for n in file.unused if bare(n) != dated_by):
        names = map(masked, unused) if run.task.tokens else unused
        notes.append(f"Not in the task, so not stored: {listed(names)}.")
    refuse_changed(inputs)
    return files


def hashed(run: Run, files: Sequence[File]) -> list[File]:
    """Hash the files now, to tell whether they are stored. Cleaning would hash them on the way."""
    log.info("Checking %s", counted_files(files))
    if files[0].input.is_known_by_rows:
        return [replace(file, checksum=file.checksum or _of_rows(run, file)) for file in files]
    unhashed = [file for file in files if not file.checksum]
    is_here = [file.input.location.content is not None for file in unhashed]
    size = sum(file.size for file in unhashed)
    items = [file.unhashed for file in unhashed]
    checksums = iter(map_over_inputs(run, hash_file, items, is_here, None, size))
    refuse_changed(file.input for file in files)
    return [file if file.checksum else replace(file, checksum=next(checksums)) for file in files]


def _of_rows(run: Run, table: File) -> Checksum:
    if table.input.kind == "frame":
        from .frames import map_partitions

        return rows_checksum(sum(map_partitions(hash_rows, table).values()))
    splits = [InputSplit(table.plan, split) for split in table.table_splits]
    return rows_checksum(sum(run.engine.map(hash_rows, splits, None, table.size // BYTES_PER_ROW)))


def cut_short_notes(files: Iterable[File]) -> list[str]:
    cut = [file.name for file in files if file.checksum and file.checksum.may_be_cut_short]
    note = f"The last line has no line end, so check that it is whole: {listed(cut, 3)}."
    return [note] if cut else []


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


def map_over_inputs[Item, Result](
    run: Run,
    function: Callable[[Any, Item], Result],
    items: Sequence[Item],
    is_here: Sequence[bool],
    shared: Any,
    size: int,
) -> list[Result]:
    """Map on the run's engine or, for a workbook, which is in the driver's memory, here."""
    results = {}
    for here, engine in (True, LocalEngine(run.engine.scratch)), (False, run.engine):
        chosen = [item for item, place in zip(items, is_here, strict=True) if place == here]
        results[here] = iter(engine.map(function, chosen, shared, size // BYTES_PER_ROW))
    return [next(results[here]) for here in is_here]


def counted_files(files: Sequence[File]) -> str:
    return files[0].name if len(files) == 1 else f"{len(files):,} files"
