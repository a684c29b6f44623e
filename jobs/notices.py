"""`nightscore notices`"""

from pathlib import Path
from typing import Annotated

import typer

from .. import pipelines
from . import options
from .terminal import task_command


def notices(
    task: options.TaskName,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="As .xlsx or .csv.")
    ],
    date: options.StoredDate = None,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Write each flagged record's points, reason codes and sentences, for its letter."""
    with task_command("notices", task, warehouse, overrides, as_json) as (loaded, outcome):
        summary = pipelines.write_notices(loaded, output, warehouse, date)
        line = f"Notices   {summary.batch_date}: {summary.notices:,} in {summary.file}"
        outcome.tell(summary, [line])
