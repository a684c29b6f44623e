"""`nightscore init`"""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from .. import pipelines
from . import options
from .terminal import command, details

KEY_ADVICE = (
    "export NIGHTSCORE_TOKEN_KEY=$(openssl rand -hex 32), and keep it: every night needs it"
)


def _column(help: str, metavar: str = "COL") -> typer.models.OptionInfo:
    return typer.Option(metavar=metavar, help=help)


def init(
    file: Annotated[
        str,
        typer.Argument(help="A file, a folder or glob of them, a Delta table or a catalog name."),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="NAME.yaml", help="The task file to write.")
    ],
    label: Annotated[
        str | None, _column("The outcome. In a file with no header, its number.")
    ] = None,
    adverse: Annotated[list[str] | None, _column("The label's adverse value.", "VALUE")] = None,
    kind: Annotated[
        Literal["fraud", "default", "denial", "churn"] | None,
        typer.Option(help="What is predicted."),
    ] = None,
    key: Annotated[list[str] | None, _column("What identifies a row within a batch.")] = None,
    entity: Annotated[list[str] | None, _column("What owns many rows, such as a card.")] = None,
    time: Annotated[
        str | None, _column("When a row happened. The model is tested on the latest.")
    ] = None,
    amount: Annotated[str | None, _column("What is at stake, for the expected loss.")] = None,
    protect: Annotated[
        list[str] | None, _column("A column to audit by.", "COL[=REFERENCE]")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Write over the task file.")] = False,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Draft a task file from a sample of a table."""
    with command("init", as_json) as outcome:
        roles = pipelines.Roles(
            label, adverse or (), kind, key or (), entity or (), time, amount, protect or ()
        )
        draft = pipelines.draft_task(file, roles, output, overrides or (), force)
        groups = [
            f"{name} (against {group or 'the largest'})" for name, group in draft.protected.items()
        ]
        warehouse_option = ["--warehouse", warehouse] if warehouse else []
        lines = [
            f"Task      {output}: {len(draft.features)} features, from {draft.rows_sampled:,} rows",
            *details(draft.guesses),
            f"Audit     {', '.join(groups) or 'none: no column looks protected (see --protect)'}",
        ]
        if draft.tokens:
            lines.append(f"Tokens    {KEY_ADVICE}")
        paths = [] if draft.reads_table else [file]
        next_command = ["nightscore", "nightly", str(output), *paths, *warehouse_option]
        lines.append(f"Next      {shlex.join(next_command)}")
        outcome.tell(draft, lines)
