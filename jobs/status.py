"""`nightscore status`"""

from .. import pipelines
from . import options
from .terminal import details, task_command


def status(
    task: options.TaskName,
    date: options.StoredDate = None,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Say whether a date is complete. Exits with 1 if not, and with 3 if it breached a gate."""
    with task_command("status", task, warehouse, overrides, as_json) as (loaded, outcome):
        batch = pipelines.batch_status(loaded, warehouse, date)
        parts = [
            f"{part} {batch.state[part]}"
            for part in ("history", "scores", "audit", "monitors")
            if batch.state.get(part)
        ]
        about = f"{batch.batch_date or 'Any date'}: {', '.join(parts) or 'no finished ingest'}"
        if not batch.is_complete:
            raise pipelines.NightscoreError("\n".join([f"Not complete. {about}", *batch.failures]))
        outcome.tell(batch, [f"Complete  {about}", *details(batch.failures)])
        outcome.breaches += batch.breaches
