"""`nightscore export-model`"""

from pathlib import Path
from typing import Annotated

import typer

from .. import pipelines
from . import options
from .terminal import task_command


def export_model(
    task: options.TaskName,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .zip or, for a scorecard, .csv, .xlsx, .sql or .html.",
        ),
    ],
    version: Annotated[int | None, typer.Argument(help="Default: the champion.")] = None,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Write a model version for `import-model` elsewhere, or a scorecard as a table or as SQL."""
    with task_command("export-model", task, warehouse, overrides, as_json) as (loaded, outcome):
        version = pipelines.export_model(loaded, output, warehouse, version).model_version
        facts = {"model_version": version, "file": output}
        outcome.tell(facts, [f"Model     version {version} is in {output}"])
