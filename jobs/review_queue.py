"""`nightscore queue`"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .. import pipelines
from . import options
from .columns import aligned
from .terminal import task_command

if TYPE_CHECKING:
    from ..pipelines.queue.job import QueueSummary


def queue(
    task: options.TaskName,
    date: options.StoredDate = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="A sheet for the verdicts, as .csv or .xlsx."
        ),
    ] = None,
    if_nightly: Annotated[
        bool, typer.Option("--if-nightly", help="Do nothing for a task whose nights have no queue.")
    ] = False,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """List a night's riskiest cards or accounts for review, with reasons."""
    with task_command("queue", task, warehouse, overrides, as_json) as (loaded, outcome):
        from ..pipelines.queue.sheet import write_sheet

        if if_nightly and not loaded.has_nightly_queue:
            return
        summary = pipelines.review_queue(loaded, warehouse, date)
        outcome.tell(summary, queue_lines(summary, 0 if output else len(summary.entries)))
        if output:
            outcome.lines.append(
                f"Sheet     {write_sheet(loaded, summary, output):,} records in {output}"
            )


def queue_lines(summary: QueueSummary, shown: int = 0) -> Iterator[str]:
    entries, entity = summary.entries, summary.entity or "record"
    updates = sum(bool(entry["is_update"]) for entry in entries)
    loss = sum(entry["expected_loss"] or 0 for entry in entries)
    exposure = f", with an expected loss of {loss:,.2f}" if loss else ""
    news = f", and news of {updates:,} in hand" if updates else ""
    counts = f"{len(entries) - updates:,} to review, by {entity}{news}"
    yield f"Queue     {summary.batch_date}: {counts}{exposure}"
    rows = [
        [
            "update" if entry["is_update"] else entry["rank"],
            entry["entity"],
            None if entry["expected_loss"] is None else f"{entry['expected_loss']:,.2f}",
            None if entry["probability"] is None else f"{entry['probability']:.1%}",
            entry["records"],
            ", ".join(entry["riskiest"][0]["key"]),
            "; ".join(reason["wording"] or reason["feature"] for reason in entry["reasons"][:2]),
        ]
        for entry in entries[:shown]
    ]
    if rows:
        yield from aligned(
            ["", entity, "exp. loss", "probability", "records", "riskiest", "reasons"], rows
        )
