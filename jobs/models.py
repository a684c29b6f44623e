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
        no_models = ["There is no model yet. `nightscore train` makes one."]
        outcome.tell({"models": cards}, aligned(HEADINGS, map(_row, cards)) if cards else no_models)


def recipe(card: ModelCard) -> str:
    """Name the model's method, and its mitigation if that is a separate one."""
    if card.mitigation in ("none", card.model_name):
        return card.model_name
    return f"{card.model_name} with {card.mitigation}"


def marks(card: ModelCard) -> list[str]:
    """Return what every listing of a model must show: its origin and its protected attributes."""
    shown = [f"revised from {card.revised_from}"] if card.revised_from else []
    if card.revised_from and not card.metrics:
        shown.append("not evaluated")
    if card.group_at_decision:
        shown.append(f"decides by {card.group_at_decision}")
    return [*shown, *(f"uses {name}" for name in card.protected_features)]


def _row(card: ModelCard) -> list[object]:
    quality = (card.metrics.get(name) for name in ("roc_auc", "average_precision"))
    unit = "" if card.threshold_on == "probability" else f" {card.threshold_on.replace('_', ' ')}"
    return [
        card.model_version,
        recipe(card),
        f"{card.trained_at:%Y-%m-%d %H:%M}",
        *("-" if value is None else f"{value:.4f}" for value in quality),
        f"{card.threshold:.4g}{unit}",
        ", ".join(["champion", *marks(card)] if card.is_champion else marks(card)),
    ]
