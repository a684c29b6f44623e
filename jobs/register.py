"""`nightscore register`"""

from typing import Annotated

import typer

from .. import pipelines
from . import options
from .terminal import task_command


def register(
    task: options.TaskName,
    database: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the task's name.")
    ] = None,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Put a task's tables in Spark's catalog."""
    with task_command("register", task, warehouse, overrides, as_json) as (loaded, outcome):
        summary = pipelines.register_tables(loaded, warehouse, database)
        outcome.tell(summary, [f"Catalog   {summary.database}: {', '.join(summary.registered)}"])
