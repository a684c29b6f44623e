"""`nightscore import-model`"""

from typing import Annotated, Literal

import typer

from .. import pipelines
from . import options
from .terminal import task_command
from .train import train_lines


def import_model(
    task: options.TaskName,
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="A .zip from export-model, or a model of XGBoost or LightGBM."
        ),
    ],
    promote: options.Promote = False,
    class_weight: Annotated[
        Literal["undo", "keep"] | None,
        typer.Option(help="What to do about a scale_pos_weight other than 1."),
    ] = None,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Register a model that was trained elsewhere. A task's first is its champion."""
    with task_command("import-model", task, warehouse, overrides, as_json) as (loaded, outcome):
        summary = pipelines.import_model(loaded, file, warehouse, promote, class_weight)
        outcome.tell(summary, train_lines(summary))
        outcome.breaches += summary.breaches
