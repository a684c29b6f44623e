"""Runs a job for each night of a range, just as a schedule would have."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

from ..errors import InputError, NoRows, NoSuchInput
from ..ingest.inputs import DATE, dated, find_inputs
from ..ingest.options import IngestOptions
from ..ingest.sources import Given, listed_inputs
from ..records.batches import today
from ..runs.alerts import alerting
from ..task import Task
from ..warehouse.paths import Warehouse

MOST_NIGHTS = 20_000
type Job[Summary] = Callable[[Task, Given, Warehouse, IngestOptions], Summary]


def each_night[Summary](
    job: Job[Summary],
    task: Task,
    paths: Given,
    first: date,
    last: date | None = None,
    warehouse: Warehouse = None,
    options: IngestOptions | None = None,
) -> Iterator[tuple[date, Summary | None]]:
    """Yield each date and the job's summary, or None for a date that has no input."""
    given, last, options = listed_inputs(paths), last or today(), options or IngestOptions()
    if not all(isinstance(path, str | Path) and DATE.search(str(path)) for path in given):
        raise InputError("For a range of nights, put {date} or such as {date:%Y%m%d} in each path.")
    if not 0 <= (last - first).days < MOST_NIGHTS:
        raise InputError(
            f"--from must be no later than --to, and within {MOST_NIGHTS:,} days of it."
        )
    days = [first + timedelta(days) for days in range((last - first).days + 1)]
    if given:
        for day, files in _files_by_date(given, days).items():
            yield day, job(task, files, warehouse, replace(options, date=day)) if files else None
        return
    has_had_rows = False
    for day in days:
        summary = None
        with alerting("nightly", task.name), suppress(NoRows):
            summary, has_had_rows = job(task, None, warehouse, replace(options, date=day)), True
        yield day, summary
    if not has_had_rows:
        raise InputError(f"The task's source has no rows from {first} to {last}.")


def _files_by_date(paths: Sequence[str | Path], days: Sequence[date]) -> dict[date, list[str]]:
    """A month's file is listed once, and a date whose files are not there has none."""
    nights: dict[tuple[str, ...], date] = {}
    for day in days:
        nights.setdefault(tuple(dated(path, day) for path in paths), day)
    files = {day: list(given) if any(map(_exists, given)) else [] for given, day in nights.items()}
    if not any(files.values()):
        find_inputs(next(iter(nights)), [])  # refuses them
    return files


def _exists(path: str) -> bool:
    try:
        return bool(find_inputs([path], []))
    except NoSuchInput:
        return False
