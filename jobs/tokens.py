"""`nightscore token`"""

import sys

import typer

from .. import pipelines
from . import options
from .terminal import command


def token(
    task: options.TaskName,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Show what a card number is stored as. It is asked for, to stay out of the shell's history."""
    is_typed = sys.stdin.isatty()
    number = typer.prompt("Number", hide_input=True, err=True) if is_typed else sys.stdin.readline()
    with command("token", as_json) as outcome:
        if not number.strip():
            raise pipelines.InputError("Give the number on standard input.")
        found = pipelines.token_for(pipelines.load_task(task, overrides or ()), number, warehouse)
        outcome.tell({"token": found}, [found])
