"""Decides whether a night should train, without importing any library that trains."""

from datetime import date
from typing import Literal

from ..records.batches import find_batch
from ..records.labels import labels_as_of
from ..runs.run import Run, running
from ..task import Task
from ..warehouse.paths import Warehouse
from ..warehouse.registry import find_model, model_cards
from .promotion import promote_within_gates
from .summary import TrainSummary

Occasion = Literal["no-model", "due"]


def train_when(
    occasion: Occasion, task: Task, warehouse: Warehouse | Run = None, day: date | None = None
) -> TrainSummary | None:
    """Train if the task has no model yet, or if `retrain.every_days` have passed by a batch's date.

    A scheduled model is promoted only if it is as good and as fair as the champion.
    """
    if not isinstance(warehouse, Run):
        with running(f"train_when_{occasion.replace('-', '_')}", task, warehouse) as run:
            return train_when(occasion, task, run, day)
    run, cards = warehouse, model_cards(warehouse.store)
    day = find_batch(run.store, day).date
    if occasion == "no-model":
        return None if cards else _trained(task, run, day)
    if not (cards and task.retrain.every_days):
        return None
    latest = cards[-1]
    if (day - (latest.night or latest.trained_at.date())).days >= task.retrain.every_days:
        notes = _trained(task, run, day, is_scheduled=True).notes
    elif latest.is_scheduled and latest.night == day and not latest.promoted_at:
        notes = []  # a run that died may have stored it and not yet promoted it
    else:
        return None
    version = model_cards(run.store)[-1].model_version
    obstacles = promote_within_gates(run, version, is_scheduled=True)
    return TrainSummary(find_model(run.store, version), notes + obstacles, [])


def _trained(task: Task, run: Run, day: date, is_scheduled: bool = False) -> TrainSummary:
    from .job import train_model

    return train_model(
        task, run, as_of=labels_as_of(run.store, day), night=day, is_scheduled=is_scheduled
    )
