"""Lists model versions and sets the champion, with no JVM."""

from ..errors import GateError
from ..runs.run import running
from ..task import Task
from ..warehouse.paths import Warehouse
from ..warehouse.registry import ModelCard, find_model, model_cards, model_task, set_champion
from ..warehouse.store import task_store
from .promotion import promote_within_gates


def list_models(task: Task, warehouse: Warehouse = None) -> list[ModelCard]:
    return model_cards(task_store(task, warehouse))


def promote_model(
    task: Task, version: int, warehouse: Warehouse = None, force: bool = False
) -> ModelCard:
    """Make a version the one that scores new batches. Scored dates keep their model."""
    with running("promote", task, warehouse) as run:
        stored_with = model_task(run.store, find_model(run.store, version).model_version)
        if stored_with.decision.rules:
            from ..records.rules import Rules

            Rules.stored(run.store, version, stored_with)  # refuses a list that has expired
        if force:
            set_champion(run.store, version)
        elif breaches := promote_within_gates(run, version):
            raise GateError("\n".join([f"Model {version} was not promoted.", *breaches[:10]]))
        return find_model(run.store, version)
