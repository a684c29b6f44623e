"""`nightscore maintain`"""

from typing import Annotated

import typer

from .. import pipelines
from . import options
from .columns import aligned
from .terminal import task_command

HEADINGS = [
    "table",
    "files before",
    "files after",
    "old files deleted",
    "bytes freed",
    "expired rows",
]


def maintain(
    task: options.TaskName,
    keep_days: Annotated[float, typer.Option(help="How far back time travel must reach.")] = 30,
    unpin: Annotated[
        bool,
        typer.Option("--unpin", help="Also give up the old records that models were trained on."),
    ] = False,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Apply retention, compact small files, and delete old ones that lineage does not need."""
    with task_command("maintain", task, warehouse, overrides, as_json) as (loaded, outcome):
        tables = pipelines.maintain_tables(loaded, warehouse, keep_days, unpin)
        rows = [list(vars(table).values())[: len(HEADINGS)] for table in tables]
        notes = [note for table in tables for note in table.notes]
        outcome.tell({"maintained": tables}, [*aligned(HEADINGS, rows), *notes])
