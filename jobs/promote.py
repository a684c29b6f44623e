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
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Make a model version the champion. Scored dates keep their model."""
    with task_command("promote", task, warehouse, overrides, as_json) as (loaded, outcome):
        champion = pipelines.promote_model(loaded, version, warehouse)
        about = ", ".join([f"version {version} is the champion", *marks(champion)])
        outcome.tell({"model": champion}, [f"Model     {about}"])
