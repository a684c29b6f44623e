"""`nightscore train`"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from .. import pipelines
from . import options
from .models import marks, recipe
from .terminal import details, task_command

if TYPE_CHECKING:
    from ..pipelines.train.job import TrainSummary


def train(
    task: options.TaskName,
    promote: Annotated[bool, typer.Option("--promote", help="Make it the champion.")] = False,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Fit, evaluate and store a model version. A task's first is its champion."""
    with task_command("train", task, warehouse, overrides, as_json) as (loaded, outcome):
        summary = pipelines.train_model(loaded, warehouse, promote)
        outcome.tell(summary, train_lines(summary))
        outcome.breaches += summary.breaches


def train_lines(summary: "TrainSummary") -> Iterator[str]:
    model, metrics = summary.model, summary.model.metrics
    standing = "the champion" if model.is_champion else "not promoted"
    tested = f"On {model.sample['test']:,} untouched rows ({model.split['method']} split)"
    rule = f"Flags from {model.threshold_on.replace('_', ' ')} {model.threshold:.4g}"
    about = ", ".join([recipe(model), standing, *marks(model)])
    yield f"Model     version {model.model_version}, {about}"
    if "roc_auc" not in metrics:
        yield from details([f"{rule}. {tested} that is {metrics['flag_rate']:.2%} of them."])
    else:
        low, high = metrics["intervals"]["roc_auc"]
        yield from details(
            [
                f"{tested}: ROC AUC {metrics['roc_auc']:.4f} ({low:.3f} to {high:.3f}), "
                f"average precision {metrics['average_precision']:.4f}",
                f"{rule}: precision {metrics['precision']:.1%}, recall {metrics['recall']:.1%}",
            ]
        )
    if model.mitigation != "none" and "disparate_impact" in metrics:
        low, high = metrics["intervals"]["disparate_impact"]
        yield from details(
            [f"Disparate impact {metrics['disparate_impact']:.3f} ({low:.3f} to {high:.3f})"]
        )
    yield from details(summary.notes)
