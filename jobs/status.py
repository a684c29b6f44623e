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
        found = pipelines.batch_status(loaded, warehouse, date)
        parts = [
            f"{part} {found.state[part]}"
            for part in ("history", "scores", "audit", "monitors")
            if found.state.get(part)
        ]
        about = f"{found.batch_date or 'Any date'}: {', '.join(parts) or 'no finished ingest'}"
        if not found.is_complete:
            raise pipelines.NightscoreError("\n".join([f"Not complete. {about}", *found.failures]))
        outcome.tell(found, [f"Complete  {about}", *details(found.failures)])
        outcome.breaches += found.breaches
