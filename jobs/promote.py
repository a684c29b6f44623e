"""`nightscore promote`"""

from typing import Annotated

import typer

from .. import pipelines
from . import options
from .models import marks
from .terminal import task_command


def promote(
    task: options.TaskName,
    version: Annotated[int, typer.Argument(help="A version that `models` lists.")],
    force: Annotated[bool, typer.Option("--force", help="Pass by the task's gates.")] = False,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Make a version the champion, or roll back to one. Scored dates keep their model."""
    with task_command("promote", task, warehouse, overrides, as_json) as (loaded, outcome):
        champion = pipelines.promote_model(loaded, version, warehouse, force)
        about = ", ".join([f"version {version} is the champion", *marks(champion)])
        outcome.tell({"model": champion}, [f"Model     {about}"])
