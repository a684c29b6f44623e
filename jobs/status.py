"""`nightscore status`"""

import re
from datetime import timedelta
from typing import Annotated

import typer

from .. import pipelines
from . import options
from .terminal import details, task_command

UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def _duration(text: str) -> timedelta:
    parts = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhd])", text.lower())
    if not (parts and float(parts[1])):
        raise typer.BadParameter(f'"{text}" is not a time such as 90m, 26h or 8d.')
    return timedelta(**{UNITS[parts[2]]: float(parts[1])})


def status(
    task: options.TaskName,
    date: options.StoredDate = None,
    max_age: Annotated[
        timedelta | None,
        typer.Option(parser=_duration, metavar="26h", help="Require a night completed since then."),
    ] = None,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Say whether a date is complete. Exits with 1 if not, and with 3 if it breached a gate."""
    with task_command("status", task, warehouse, overrides, as_json) as (loaded, outcome):
        batch = pipelines.batch_status(loaded, warehouse, date, max_age)
        if batch.is_overdue and (batch.is_complete or not date):
            last = (
                f"{batch.batch_date}, at {batch.finished_at:%Y-%m-%d %H:%M} UTC"
                if batch.finished_at
                else "none"
            )
            raise pipelines.NightscoreError(
                f"Overdue. No night has completed within --max-age. The last: {last}."
            )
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
