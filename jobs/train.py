"""`nightscore train`"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from .. import pipelines
from . import options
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


def train_lines(summary: "TrainSummary") -> Iterator[str]:
    model, metrics = summary.model, summary.model.metrics
    low, high = metrics["intervals"]["roc_auc"]
    standing = "the champion" if model.is_champion else "not yet promoted"
    yield f"Model     version {model.model_version}, {model.model_name}, {standing}"
    yield from details(
        [
            f"On {model.sample['test']:,} untouched rows ({model.split['method']} split): "
            f"ROC AUC {metrics['roc_auc']:.4f} ({low:.3f} to {high:.3f}), "
            f"average precision {metrics['average_precision']:.4f}",
            f"Flags from {model.threshold_on.replace('_', ' ')} {model.threshold:.4g}: "
            f"precision {metrics['precision']:.1%}, recall {metrics['recall']:.1%}",
            *(f"Uses the protected feature {name}." for name in model.protected_features),
            *summary.notes,
        ]
    )
