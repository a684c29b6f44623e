"""Shares an ingest's files among tasks: large ones are cut, and small ones are packed together."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from ...udfs.location import MIB
from ...udfs.reading.cutting import Range, Survey, parquet_splits, survey
from ...udfs.reading.source import FileSplit
from ...udfs.reading.text import is_seekable
from ...udfs.staging import InputSplit
from ..engine.base import Engine
from ..engine.local import LocalEngine
from ..errors import InputError
from .opening import File

# The size depends on the input alone, so that every engine makes the same splits.
LEAST_SPLIT_BYTES, MOST_SPLIT_BYTES, ENOUGH_SPLITS = 16 * MIB, 128 * MIB, 16
BYTES_PER_FILE = MIB // 32  # what opening a file costs a task, in bytes that it could have cleaned


def task_inputs(engine: Engine, files: Sequence[File]) -> list[list[InputSplit]]:
    """Return the splits of each task, in the order of the files and their rows."""
    share = sum(file.size for file in files) // ENOUGH_SPLITS
    split_bytes = min(max(share, LEAST_SPLIT_BYTES), MOST_SPLIT_BYTES)
    large = [file for file in files if _can_be_cut(file) and file.size > split_bytes]
    cut = dict(zip(map(id, large), _cut(engine, large, split_bytes), strict=True))
    tasks: list[list[InputSplit]] = []
    room = 0
    for file in files:
        for part in _parts(file, cut.get(id(file))):
            if part.size + BYTES_PER_FILE > room or part.is_in_memory != tasks[-1][0].is_in_memory:
                tasks.append([])
                room = split_bytes
            tasks[-1].append(part)
            room -= part.size + BYTES_PER_FILE
    return tasks


def _parts(file: File, splits: Sequence[FileSplit] | None) -> list[InputSplit]:
    if file.table_splits:
        return [InputSplit(file.plan, s, s.size, not file.checksum) for s in file.table_splits]
    splits = splits or [FileSplit(file.input.location)]
    return [InputSplit(file.plan, split, file.size // len(splits)) for split in splits]


def _can_be_cut(file: File) -> bool:
    location, layout = file.input.location, file.plan.layout
    if file.table_splits or location.is_packed:
        return False
    is_text = layout.format == "delimited" and is_seekable(location, layout.encoding)
    return is_text or layout.format == "parquet"


def _cut(engine: Engine, files: Sequence[File], split_bytes: int) -> list[list[FileSplit]]:
    here = LocalEngine(engine.scratch)
    texts = [file for file in files if file.plan.layout.format == "delimited"]
    others = [file.input.location for file in files if file.plan.layout.format == "parquet"]
    is_here = any(file.input.location.content is not None for file in texts)
    of_texts = iter(text_splits(here if is_here else engine, texts, split_bytes))
    of_others = iter(here.map(parquet_splits, others, split_bytes))
    return [next(of_others if f.plan.layout.format == "parquet" else of_texts) for f in files]


def text_splits(engine: Engine, files: Sequence[File], split_bytes: int) -> list[list[FileSplit]]:
    """Survey all ranges at once, and again any that did not start where a row does."""
    ranges = {
        (number, position): part
        for number, file in enumerate(files)
        for position, part in enumerate(_ranges(file, split_bytes))
    }
    surveys: dict[tuple[int, int], Survey] = {}
    pending = dict(ranges)
    while pending:
        surveys |= zip(pending, engine.map(survey, list(pending.values())), strict=True)
        pending = {
            (number, position): part._replace(start=before.stop, starts_a_row=True)
            for (number, position), part in ranges.items()
            if (before := surveys.get((number, position - 1)))
            and surveys[number, position].start != before.stop
        }
    by_file: list[list[Survey]] = [[] for _ in files]
    for (number, _), surveyed in surveys.items():
        if surveyed.problem:
            raise InputError(f"{files[number].input.name} {surveyed.problem}")
        by_file[number].append(surveyed)
    return [_as_splits(file, parts) for file, parts in zip(files, by_file, strict=True)]


def _ranges(file: File, split_bytes: int) -> list[Range]:
    """Divide the file's data into equal ranges."""
    layout, size = file.plan.layout, file.size - file.plan.layout.data_start
    count = -(-size // split_bytes)
    edges = [layout.data_start + size * number // count for number in range(count + 1)]
    return [
        Range(file.input.location, layout, start, stop, starts_a_row=start == layout.data_start)
        for start, stop in pairwise(edges)
    ]


def _as_splits(file: File, surveys: Sequence[Survey]) -> list[FileSplit]:
    first_rows = accumulate((part.rows for part in surveys), initial=1)
    return [
        FileSplit(file.input.location, part.start, part.stop, first_row)
        for part, first_row in zip(surveys, first_rows, strict=False)
        if part.rows
    ]
