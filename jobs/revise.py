"""`nightscore revise`"""

from .. import pipelines
from . import options
from .terminal import task_command
from .train import train_lines


def revise(
    task: options.TaskName,
    model: options.ModelVersion = None,
    promote: options.Promote = False,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Store a model again with the task's present cut-off, rules, grades and wording."""
    with task_command("revise", task, warehouse, overrides, as_json) as (loaded, outcome):
        summary = pipelines.revise_model(loaded, warehouse, model, promote)
        outcome.tell(summary, train_lines(summary))
        outcome.breaches += summary.breaches
