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
    is_terminal = sys.stdin.isatty()
    number = (
        typer.prompt("Number", hide_input=True, err=True) if is_terminal else sys.stdin.readline()
    )
    with command("token", as_json) as outcome:
        if not number.strip():
            raise pipelines.InputError("Give the number on standard input.")
        loaded = pipelines.load_task(task, overrides or ())
        stored_as = pipelines.token_for(loaded, number, warehouse)
        outcome.tell({"token": stored_as}, [stored_as])
