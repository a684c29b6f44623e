"""`nightscore score`"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from .. import pipelines
from . import options
from .terminal import details, task_command

if TYPE_CHECKING:
    from ..pipelines.score.job import ScoreSummary


def score(
    task: options.TaskName,
    date: options.StoredDate = None,
    first: options.FirstDate = None,
    last: options.LastDate = None,
    model: Annotated[
        int | None,
        typer.Option(metavar="VERSION", help="Default: the date's own, or the champion."),
    ] = None,
    rescore: Annotated[
        bool, typer.Option("--rescore", help="Replace decisions that another model made.")
    ] = False,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Write a probability and a flag for every record of a batch."""
    options.check_range(date, first, last)
    with task_command("score", task, warehouse, overrides, as_json) as (loaded, outcome):
        days = pipelines.batch_dates(loaded, first, last, warehouse) if first else [date]
        scored = [pipelines.score_batch(loaded, warehouse, day, model, rescore) for day in days]
        lines = [line for summary in scored for line in score_lines(summary)]
        outcome.tell({"batches": scored} if first else scored[0], lines)


def score_lines(summary: ScoreSummary) -> Iterator[str]:
    yield (
        f"Scores    {summary.batch_date}: {summary.scores:,} by model {summary.model_version}, "
        f"{summary.flagged:,} flagged ({summary.flagged / summary.scores:.2%})"
    )
    if not summary.written:
        yield from details(["The batch was scored already, so nothing changed."])
    if summary.replaced:
        yield from details([f"{summary.replaced:,} earlier decisions moved to score_history."])
    if summary.shadows:
        yield from details([f"In the shadow: model {', '.join(map(str, summary.shadows))}."])
    if summary.without_group is not None:
        unadjusted = f"{summary.without_group:,} records are of neither side, and are not adjusted"
        yield from details([f"The model reads each person's group. {unadjusted}."])
    yield from details(summary.notes)
