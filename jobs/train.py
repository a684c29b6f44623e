"""`nightscore train`"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from .. import pipelines
from . import options
from .models import marks, recipe
from .terminal import details, task_command

if TYPE_CHECKING:
    from ..pipelines.train.summary import TrainSummary
    from ..pipelines.warehouse.registry import ModelCard


def train(
    task: options.TaskName,
    promote: options.Promote = False,
    when: Annotated[
        Literal["no-model", "due"] | None,
        typer.Option(help="For a scheduler: only if there is no model, or if retraining is due."),
    ] = None,
    date: options.StoredDate = None,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Fit, evaluate and store a model version. A task's first is its champion."""
    if (date and not when) or (when and promote):
        raise typer.BadParameter("--date is for --when, which promotes by the gates alone.")
    with task_command("train", task, warehouse, overrides, as_json) as (loaded, outcome):
        if when:
            summary = pipelines.train_when(when, loaded, warehouse, date)
        else:
            summary = pipelines.train_model(loaded, warehouse, promote)
        if not summary:
            outcome.tell({"model": None}, ["Model     no training is due"])
            return
        outcome.tell(summary, train_lines(summary))
        outcome.breaches += summary.breaches


def train_lines(summary: TrainSummary) -> Iterator[str]:
    model = summary.model
    if summary.refusal:
        yield f"Model     retraining was refused, so version {model.model_version} stays"
        yield from details([summary.refusal])
        return
    status = "the champion" if model.is_champion else "not promoted"
    about = ", ".join([recipe(model), status, *marks(model)])
    yield f"Model     version {model.model_version}, {about}"
    yield from details([*_quality(model), *_against_champion(model), *summary.notes])


def _quality(model: ModelCard) -> Iterator[str]:
    metrics = model.metrics
    rule = f"Flags from {model.threshold_on.replace('_', ' ')} {model.threshold:.4g}"
    if "roc_auc" not in metrics:
        yield rule + (f": {metrics['flag_rate']:.2%} of untouched rows" if metrics else "")
        return
    low, high = metrics["intervals"]["roc_auc"]
    yield (
        f"On {model.sample['test']:,} untouched rows ({model.split['method']} split): "
        f"ROC AUC {metrics['roc_auc']:.4f} ({low:.3f} to {high:.3f}), "
        f"average precision {metrics['average_precision']:.4f}"
    )
    yield f"{rule}: precision {metrics['precision']:.1%}, recall {metrics['recall']:.1%}"
    if model.mitigation != "none" and "disparate_impact" in metrics:
        low, high = metrics["intervals"]["disparate_impact"]
        yield f"Disparate impact {metrics['disparate_impact']:.3f} ({low:.3f} to {high:.3f})"


def _against_champion(model: ModelCard) -> Iterator[str]:
    challenge = model.challenge or {}
    if auc := challenge.get("roc_auc"):
        yield (
            f"On {challenge['rows']:,} rows new to both: ROC AUC {auc['challenger']:.4f} against "
            f"model {challenge['champion']}'s {auc['champion']:.4f} "
            f"(a difference of {auc['interval'][0]:+.4f} to {auc['interval'][1]:+.4f})"
        )
