"""`nightscore compare`"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from .. import pipelines
from . import options
from .columns import aligned
from .terminal import details, task_command

if TYPE_CHECKING:
    from ..pipelines.compare.job import CompareSummary
    from ..pipelines.compare.leaderboard import Figure, LeaderboardEntry


def compare(
    task: options.TaskName,
    study: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A study file, or a shipped one. Default: the task's."),
    ] = None,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Try many recipes on the same folds, and rank them. An interrupted study resumes."""
    with task_command("compare", task, warehouse, overrides, as_json) as (loaded, outcome):
        summary = pipelines.compare_recipes(loaded, warehouse, study)
        outcome.tell(summary, _lines(summary))


def _lines(summary: CompareSummary) -> Iterator[str]:
    folds = f"the mean of {summary.folds} folds" if summary.folds > 1 else "one split"
    yield f"Study     {summary.study}: {folds} ({summary.split}), with 95% intervals"
    yield from _table(summary.leaderboard, summary.shown)
    if summary.confirmed:
        yield "\nThe frontier of quality against disparity, on rows that the search never saw:"
        yield from _table(summary.confirmed, summary.shown)
    yield ""
    for entry in summary.leaderboard:
        remarks = [f"Failed: {entry.error}"] if entry.error else entry.notes
        yield from details(f"{entry.recipe}: {remark}" for remark in remarks)
    if summary.resumed:
        yield from details([f"{summary.resumed} results were in `trials` already."])
    yield from details(summary.notes)
    yield f"Page      {summary.page}"


def _table(leaderboard: list[LeaderboardEntry], shown: list[str]) -> list[str]:
    columns = [
        name for name in (*shown, "seconds") if any(name in entry.metrics for entry in leaderboard)
    ]
    rows = [
        [
            rank,
            entry.recipe,
            *(_figure(entry.metrics.get(name), name in columns[:2]) for name in columns),
        ]
        for rank, entry in enumerate(leaderboard, 1)
    ]
    return aligned(["", "recipe", *columns], rows)


def _figure(figure: Figure | None, with_interval: bool) -> str:
    if not figure:
        return "-"
    if figure.ci_low is None:
        return f"{figure.value:.3g}" if figure.value < 100 else f"{figure.value:,.0f}"
    style = ",.0f" if abs(figure.value) >= 100 else ".4f"
    value = f"{figure.value:{style}}"
    if not with_interval:
        return value
    return f"{value} ({figure.ci_low:{style}} to {figure.ci_high:{style}})"
