"""`nightscore rebuild`"""

from .. import pipelines
from . import options
from .terminal import details, task_command


def rebuild(
    task: options.TaskName,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Compute stale history features again, and redo the nights that were scored on them."""
    with task_command("rebuild", task, warehouse, overrides, as_json) as (loaded, outcome):
        summary = pipelines.rebuild_history(loaded, warehouse)
        done = f"{len(summary.rebuilt):,} batches rebuilt, {len(summary.rescored):,} scored again"
        outcome.tell(summary, [f"History   {done}", *details(summary.notes)])
        outcome.breaches += summary.breaches
