"""`nightscore models`"""

from typing import TYPE_CHECKING

from .. import pipelines
from . import options
from .columns import aligned
from .terminal import task_command

if TYPE_CHECKING:
    from ..pipelines.warehouse.registry import ModelCard

HEADINGS = ["version", "model", "trained (UTC)", "ROC AUC", "avg. precision", "threshold", ""]


def models(
    task: options.TaskName,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """List a task's model versions."""
    with task_command("models", task, warehouse, overrides, as_json) as (loaded, outcome):
        cards = pipelines.list_models(loaded, warehouse)
        none = ["There is no model yet. `nightscore train` makes one."]
        outcome.tell({"models": cards}, aligned(HEADINGS, map(_row, cards)) if cards else none)


def _row(card: "ModelCard") -> list[object]:
    marks = ["champion"] * card.is_champion + [f"uses {name}" for name in card.protected_features]
    return [
        card.model_version,
        card.model_name,
        f"{card.trained_at:%Y-%m-%d %H:%M}",
        f"{card.metrics['roc_auc']:.4f}",
        f"{card.metrics['average_precision']:.4f}",
        f"{card.threshold:.4g}" + " expected loss" * (card.threshold_on != "probability"),
        ", ".join(marks),
    ]
