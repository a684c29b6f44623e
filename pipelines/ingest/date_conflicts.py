"""Decides what an ingest may do to dates that already have records."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from datetime import date

from ..errors import InputError
from ..records.batches import Batch
from ..task import Task
from ..warehouse.store import Row
from .opening import File
from .options import IngestOptions


def cleaning(task: Task) -> str:
    """Return a hash of every setting that could change which records a file gives."""
    where_from = {"table", "query", "date_column", "late_days", "known_on"}
    settings = task.model_dump_json(
        include={"source", "columns", "label", "key"},
        exclude={"source": where_from, "label": {*where_from, "event", "within", "on_exit"}},
    )
    return hashlib.sha256(settings.encode()).hexdigest()[:16]


def refuse_repeats(files: Sequence[File], elsewhere: Sequence[Row], options: IngestOptions) -> None:
    """Refuse a file whose content was ingested before, since its rows would count twice."""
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


def refuse_grown_table(
    files: Sequence[File], elsewhere: Sequence[Row], options: IngestOptions
) -> None:
    """Refuse to take a table whole again after rows were added to it."""
    tables = [file for file in files if file.data_files]
    for row in (row for row in elsewhere if row["data_files"] and tables):
        stored = json.loads(row["data_files"]).keys()
        for table in tables:
            if stored & table.data_files.keys() and not options.allow_repeat:
                raise InputError(
                    f"{table.name} has data files whose rows are stored under {row['batch_date']}. "
                    "For a table that grows, set source.table and source.date_column in the task, "
                    "and give no path. If those rows are meant again, give --allow-repeat."
                )


def refuse_stragglers(rows_by_date: Mapping[date, int], batches: Mapping[date, Batch]) -> None:
    """Refuse to let a few late rows replace a whole batch, as --by-time could."""
    for day, rows in rows_by_date.items():
        if day in batches and 2 * rows < batches[day].rows:
            raise InputError(
                f"{day} has {batches[day].rows:,} records, which would give way to {rows:,}. "
                f"Give --append to add those. To replace that batch, ingest its rows with "
                f"--date {day} --replace."
            )


def dates_to_write(
    files_by_date: Mapping[date, Sequence[File]],
    batches: Mapping[date, Batch],
    task: Task,
    options: IngestOptions,
) -> list[date]:
    """Return the dates that are new or may be changed, except those that hold these files."""

    def needs_writing(batch: Batch, files: Sequence[File]) -> bool:
        stored, given = {row["sha256"] for row in batch.files}, {file.sha256 for file in files}
        if options.replace:
            changed_history = batch.defined_otherwise(task.definitions(task.history_columns))
            return given != stored or batch.cleaning != {cleaning(task)} or bool(changed_history)
        if batch.follows_source and files[0].input.setting:
            return given != stored
        if given <= stored or options.append:
            return not given <= stored
        raise InputError(
            f"{batch.date} already has records, {batch.rows:,} from "
            f"{batch.files[0]['source_file']}. Give --replace to put these files in their place, "
            "or --append to add them."
        )

    return [
        day
        for day in files_by_date
        if day not in batches or needs_writing(batches[day], files_by_date[day])
    ]
