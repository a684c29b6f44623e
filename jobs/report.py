"""`nightscore report`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .. import pipelines
from . import options
from .terminal import details, task_command

if TYPE_CHECKING:
    from ..pipelines.report.job import ReportSummary


def report(
    task: options.TaskName,
    date: options.StoredDate = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Default: under _reports in the warehouse."
        ),
    ] = None,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Write a night as one self-contained HTML page."""
    with task_command("report", task, warehouse, overrides, as_json) as (loaded, outcome):
        summary = pipelines.write_report(loaded, warehouse, date, output)
        outcome.tell(summary, [*report_lines(summary), *details(summary.attention)])


def report_lines(summary: ReportSummary) -> list[str]:
    return [f"Report    {summary.file}"]
