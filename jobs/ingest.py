"""`nightscore ingest`"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from .. import pipelines
from . import options
from .terminal import details, task_command, tell_nights

if TYPE_CHECKING:
    from ..pipelines.ingest.job import IngestSummary
    from ..pipelines.ingest.late_labels import LabelSummary
    from ..pipelines.workflows.ingest_night import NightIngest

SHOWN = 5


def ingest(
    task: options.TaskName,
    paths: options.Paths = None,
    date: options.NewDate = None,
    first: options.FirstDate = None,
    last: options.LastDate = None,
    replace: options.Replace = False,
    append: options.Append = False,
    allow_repeat: options.AllowRepeat = False,
    by_time: Annotated[
        Literal["day", "month"] | None, typer.Option(help="Make a batch of each day or month.")
    ] = None,
    labels: Annotated[
        bool, typer.Option("--labels", help="The files hold outcomes that became known on --date.")
    ] = False,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Clean files or the task's source into `records`, or store outcomes that came later."""
    options.check_range(date, first, last)
    with task_command("ingest", task, warehouse, overrides, as_json) as (loaded, outcome):
        ingest_options = pipelines.IngestOptions(date, replace, append, allow_repeat, by_time)
        job: Any = pipelines.ingest_labels if labels else pipelines.ingest_night
        lines_of: Any = _label_lines if labels else ingest_lines
        if first:
            nights = pipelines.each_night(
                job, loaded, paths, first, last, warehouse, ingest_options
            )
            tell_nights(outcome, nights, lines_of)
            return
        summary = job(loaded, paths, warehouse, ingest_options)
        outcome.tell(summary, lines_of(summary))
        outcome.breaches += getattr(summary, "breaches", [])


def ingest_lines(summary: NightIngest) -> Iterator[str]:
    for batch in *summary.earlier, summary:
        yield from _batch_lines(batch)
    if summary.labels:
        yield from _label_lines(summary.labels)
    if summary.rescored:
        yield f"Redone    {', '.join(map(str, summary.rescored))}: scored again after late rows"


def _batch_lines(summary: IngestSummary) -> Iterator[str]:
    first, *later = summary.batch_dates
    dates = f"{len(later) + 1:,} batches, {first} to {later[-1]}" if later else first
    if summary.ingest_id:
        yield (
            f"Ingest    {dates}: {summary.rows_read:,} rows read, "
            f"{summary.records:,} records, {summary.rejects:,} rejects"
            + (f", in place of {summary.replaced:,} records" if summary.replaced else "")
        )
    else:
        yield f"Ingest    {dates}: these files are stored already, so nothing changed"
    yield from _first_few("Rejected", summary.faults)
    changes = [f"{change.column}: {change.cells:,} {change.change}" for change in summary.changes]
    yield from _first_few("Cleaned", changes)
    yield from details(summary.notes)


def _label_lines(summary: LabelSummary) -> Iterator[str]:
    if summary.ingest_id:
        yield (
            f"Labels    {summary.known_on}: {summary.rows_read:,} rows read, {summary.labels:,} "
            f"stored, {summary.unmatched:,} unmatched, {summary.still_unknown:,} with no outcome, "
            f"{summary.rejects:,} rejects"
        )
    else:
        yield f"Labels    {summary.known_on}: these files are stored already, so nothing changed"
    yield from _first_few("Rejected", summary.faults)
    if summary.known_already:
        yield from details(
            [f"{summary.known_already:,} were known already, so are not stored again."]
        )
    yield from details(summary.notes)


def _first_few(verb: str, items: Sequence[object]) -> list[str]:
    rest = [f"… and {len(items) - SHOWN} more kinds, which --json lists"] if items[SHOWN:] else []
    return details([*(f"{verb} {item}" for item in items[:SHOWN]), *rest])
