"""Opens all of an ingest's files, and has the executors identify and cut them."""

import hashlib
import logging
import re
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from pyarrow import parquet

from ...udfs.cleaning.tokens import masked
from ...udfs.reading.source import MIB, Location, UnreadableFile
from ...udfs.reading.survey import Survey, parquet_pieces, survey
from ...udfs.staging import attempt
from ..errors import InputError, listed
from ..run import Run
from ..task.columns import Source
from ..warehouse.place import Place
from .inputs import Input
from .opening import File, Wanted, open_file

log = logging.getLogger(__name__)

PIECE_BYTES = 128 * MIB


def open_files(
    run: Run,
    inputs: Sequence[Input],
    source: Source,
    columns: Sequence[Wanted],
    notes: list[str],
    may_be_empty: bool = False,
) -> list[File]:
    """The inputs that have rows, each with its hash and its pieces."""
    files, empty = [], []
    for input in inputs:
        readable, known = _copy_of_delta(run, input) if input.kind == "delta" else (input, None)
        if file := open_file(readable, source, columns, run.scratch):
            files.append(replace(file, survey=known))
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
    calls = [(file, (file.input.location, file.recipe.layout, PIECE_BYTES)) for file in unknown]
    surveys = iter(on_executors(run, survey, calls, f"Checking {counted_files(files)}"))
    return [file if file.survey else replace(file, survey=next(surveys)) for file in files]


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
    """Make each call in a Spark task of its own."""
    if not calls:
        return []
    context = run.spark.sparkContext
    log.info(doing)
    tasks = context.parallelize([(work, *arguments) for _, arguments in calls], len(calls))
    results: list[Any] = tasks.map(attempt).collect()
    for (file, _), result in zip(calls, results, strict=True):
        if isinstance(result, UnreadableFile):
            raise InputError(f"{file.input.name} {result}")
    return results


def counted_files(files: Sequence[File]) -> str:
    return files[0].name if len(files) == 1 else f"{len(files):,} files"


def parquet_files(folder: Place) -> list[Location]:
    return [
        (folder / file.base_name).location
        for file in folder.listing()
        if file.extension == "parquet"
    ]


def _copy_of_delta(run: Run, table: Input) -> tuple[Input, Survey]:
    """Only a full Delta reader gets deleted rows and renamed columns right, so Spark copies it."""
    from delta import DeltaTable

    uri, copy = re.sub(r"^s3:", "s3a:", table.path), run.scratch / uuid.uuid4().hex
    delta = DeltaTable.forPath(run.spark, uri)
    identity, version = delta.detail().collect()[0].id, delta.history(1).collect()[0].version
    log.info("Reading version %s of %s", version, table.name)
    run.spark.read.format("delta").load(uri, versionAsOf=version).write.parquet(copy.for_spark)
    parts, pieces, first_row = parquet_files(copy), [], 1
    for part in parts:
        pieces += parquet_pieces(part, PIECE_BYTES, first_row)
        first_row += parquet.read_metadata(part.path, filesystem=part.filesystem).num_rows
    fingerprint = hashlib.sha256(f"{identity} {version}".encode()).hexdigest()
    first = pieces[0].location if pieces else parts[0]
    return replace(table, location=first, kind="parquet"), Survey(fingerprint, tuple(pieces))
