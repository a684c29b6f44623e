"""`nightscore matches`"""

from pathlib import Path
from typing import Annotated

import typer

from .. import pipelines
from . import options
from .terminal import details, task_command


def matches(
    task: options.TaskName,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="As .xlsx or .csv.")
    ],
    date: options.StoredDate = None,
    first: options.FirstDate = None,
    last: options.LastDate = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="Pair only within its values. May be repeated."),
    ] = None,
    most: Annotated[
        int, typer.Option(min=1, max=20, help="Approved applicants for each denied one.")
    ] = 3,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Pair denied applicants of protected groups with approved ones who were no better."""
    options.check_range(date, first, last)
    with task_command("matches", task, warehouse, overrides, as_json) as (loaded, outcome):
        summary = pipelines.write_matches(
            loaded, output, warehouse, last or date, first, by or (), most
        )
        better = ", ".join(f"{side} {name}" for name, side in summary.directions.items())
        lines = [
            f"Matches   {summary.denied:,} cases to read, as {summary.pairs:,} pairs in {output}",
            *details([f"By the regression, better means: {better}."] if better else []),
        ]
        outcome.tell(summary, lines)
