"""Lists model versions and sets the champion, with no JVM."""

from .run import running, task_store
from .task import Task
from .warehouse.registry import ModelCard, find_model, model_cards, set_champion
from .warehouse.store import Warehouse


def list_models(task: Task, warehouse: Warehouse = None) -> list[ModelCard]:
    return model_cards(task_store(task, warehouse))


def promote_model(task: Task, version: int, warehouse: Warehouse = None) -> ModelCard:
    """Make a version the one that scores new batches. Scored dates keep their model."""
    with running("promote", task, warehouse) as run:
        set_champion(run.store, version)
        return find_model(run.store, version)
