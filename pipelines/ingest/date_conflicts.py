"""Decides what an ingest may do to the dates that it brings rows for."""

import hashlib
from collections.abc import Mapping, Sequence
from datetime import date

from ..errors import InputError
from ..records.batches import Batch
from ..task import Task
from ..warehouse.store import Row
from .opening import File
from .options import IngestOptions


def cleaning(task: Task) -> str:
    """A hash of every setting that could change which records a file gives."""
    settings = task.model_dump_json(include={"source", "columns", "label", "key"})
    return hashlib.sha256(settings.encode()).hexdigest()[:16]


def refuse_repeats(files: Sequence[File], elsewhere: Sequence[Row], options: IngestOptions) -> None:
    """Yesterday's file, sent again as today's, would count all its rows twice."""
    if options.allow_repeat:
        return
    seen = {row["sha256"]: f"{row['source_file']} of {row['batch_date']}" for row in elsewhere}
    for file in files:
        if file.sha256 in seen:
            raise InputError(
                f"{file.name} has the same content as {seen[file.sha256]}. "
                "If that is meant, give --allow-repeat."
            )
        seen[file.sha256] = file.input.path


def refuse_stragglers(brought: Mapping[date, int], batches: Mapping[date, Batch]) -> None:
    """With --by-time, a few late rows must not take the place of a whole batch."""
    for day, rows in brought.items():
        if day in batches and 2 * rows < batches[day].rows:
            raise InputError(
                f"{day} has {batches[day].rows:,} records, which would give way to {rows:,}. "
                f"Give --append to add those. To replace that batch, ingest its rows with "
                f"--date {day} --replace."
            )


def dates_to_write(
    brought: Mapping[date, Sequence[File]],
    batches: Mapping[date, Batch],
    task: Task,
    options: IngestOptions,
) -> list[date]:
    """The dates that are new or may be changed. Those that hold these files already are left."""

    def is_to_write(batch: Batch, files: Sequence[File]) -> bool:
        stored, given = {row["sha256"] for row in batch.files}, {file.sha256 for file in files}
        if options.replace:
            history = batch.defined_otherwise(task.definitions(task.history_columns))
            return given != stored or batch.cleaning != {cleaning(task)} or bool(history)
        if given <= stored or options.append:
            return not given <= stored
        raise InputError(
            f"{batch.date} already has records, {batch.rows:,} from "
            f"{batch.files[0]['source_file']}. Give --replace to put these files in their place, "
            "or --append to add them."
        )

    return [day for day in brought if day not in batches or is_to_write(batches[day], brought[day])]
