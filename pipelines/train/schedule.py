"""Decides whether a night should train, without importing any library that trains."""

from dataclasses import replace
from datetime import date
from typing import Literal

from ..errors import InputError
from ..records.batches import find_batch, label_feeds, stored_batches
from ..records.labels import labels_as_of
from ..runs.run import Run, running
from ..task import Task
from ..warehouse.paths import Warehouse
from ..warehouse.registry import ModelCard, find_model, model_cards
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
        return None if cards else _first_model(task, run, day)
    if not (cards and task.retrain.every_days):
        return None
    latest = _latest_fitted(run)
    if (day - (latest.night or latest.trained_at.date())).days >= task.retrain.every_days:
        try:
            notes = _trained(task, run, day, is_scheduled=True).notes
        except InputError as refusal:  # the night's scores are good all the same
            return TrainSummary(find_model(run.store), [], [], str(refusal))
    elif latest.is_scheduled and latest.night == day and not latest.promoted_at:
        notes = []  # a run that died may have stored it and not yet promoted it
    else:
        return None
    version = _latest_fitted(run).model_version
    obstacles = promote_within_gates(run, version, is_scheduled=True)
    return TrainSummary(find_model(run.store, version), notes + obstacles, [])


def _latest_fitted(run: Run) -> ModelCard:
    return [card for card in model_cards(run.store) if not card.revised_from][-1]


def _first_model(task: Task, run: Run, day: date) -> TrainSummary:
    """A night cannot do without a model, so where its own past gives none, later data is used."""
    try:
        return _trained(task, run, day)
    except InputError:
        later = [
            *stored_batches(run.store),
            *(feed["batch_date"] for feed in label_feeds(run.store)),
        ]
        if max(later) <= day:
            raise
    from .job import train_model

    summary = train_model(task, run)
    note = f"What was known by {day} gave no model, so later records or labels were used too."
    return replace(summary, notes=[*summary.notes, note])


def _trained(task: Task, run: Run, day: date, is_scheduled: bool = False) -> TrainSummary:
    """Train on what was known by the night, so that a backfill makes the same model."""
    from .job import train_model

    come_late = task.label.event or label_feeds(run.store)
    as_of = day if come_late else labels_as_of(run.store, day)
    return train_model(task, run, as_of=as_of, night=day, is_scheduled=is_scheduled)
