"""`nightscore validate`"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from .. import pipelines
from . import options
from .terminal import details, task_command

if TYPE_CHECKING:
    from ..pipelines.validate.job import ValidationSummary

SHOWN = 10


def validate(
    task: options.TaskName,
    model: options.ModelVersion = None,
    first: options.FirstDate = None,
    last: options.LastDate = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A category to measure by. May be repeated."),
    ] = None,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Write a model version's page for a model committee, from matured records new to it."""
    with task_command("validate", task, warehouse, overrides, as_json) as (loaded, outcome):
        summary = pipelines.validate_model(loaded, warehouse, model, first, last, by or ())
        outcome.tell(summary, validation_lines(summary))


def validation_lines(summary: ValidationSummary) -> Iterator[str]:
    from ..pipelines.validate.findings import by_section, findings

    auc = by_section(summary.figures)["discrimination"]["all"]["roc_auc"]
    quality = (
        f": ROC AUC {auc.value:.4f} ({auc.ci_low:.3f} to {auc.ci_high:.3f})" if auc.value else ""
    )
    yield f"Validated version {summary.model.model_version} on {summary.records:,} records{quality}"
    yield from details([*summary.notes, *list(findings(summary.figures))[:SHOWN]])
    yield f"Page      {summary.page}"
