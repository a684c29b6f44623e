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
        Path, typer.Option("--output", "-o", metavar="FILE.zip", help="The archive to write.")
    ],
    version: Annotated[int | None, typer.Argument(help="Default: the champion.")] = None,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Write a model version as one file, for `import-model` in another warehouse."""
    with task_command("export-model", task, warehouse, overrides, as_json) as (loaded, outcome):
        version = pipelines.export_model(loaded, output, warehouse, version).model_version
        facts = {"model_version": version, "file": output}
        outcome.tell(facts, [f"Model     version {version} is in {output}"])
