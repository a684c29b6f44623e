"""`nightscore erase`"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from .. import pipelines
from . import options
from .terminal import details, task_command

if TYPE_CHECKING:
    from ..pipelines.workflows.erase import EraseSummary


def erase(
    task: options.TaskName,
    where: Annotated[
        list[str],
        typer.Option(metavar="COLUMN=VALUE", help="A key, entity or card number. All must match."),
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Remove one person from every table and page, and reject their rows from now on."""
    with task_command("erase", task, warehouse, overrides, as_json) as (loaded, outcome):
        values = dict(text.split("=", 1) for text in where if "=" in text)
        if len(values) < len(where):
            raise pipelines.InputError(
                "--where takes COLUMN=VALUE, once for each column. Erase one person at a time."
            )
        summary = pipelines.erase_person(loaded, values, warehouse, dry_run)
        outcome.tell(summary, _lines(summary))


def _lines(summary: EraseSummary) -> Iterator[str]:
    removed = ", ".join(f"{rows:,} in {table}" for table, rows in summary.removed.items())
    yield f"{'Would go' if summary.is_dry_run else 'Erased':10}{removed or 'no row is theirs'}"
    if not summary.is_dry_run:
        yield from details(["If their rows come again, they are rejects with no content."])
    if summary.pages:
        yield f"Pages     the reports of {len(summary.pages):,} nights, written again without them"
    if summary.models:
        yield f"Models    trained on batches that held them: {', '.join(map(str, summary.models))}"
    if summary.unpinned:
        versions = ", ".join(map(str, summary.unpinned))
        yield f"Lineage   old versions of the tables go, with the training records of: {versions}"
    yield "Beyond    erasing cannot reach these:"
    yield from details(summary.not_reached)
