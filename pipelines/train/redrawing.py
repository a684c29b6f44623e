"""Finds a stored model's sample again, to judge a revision on the same test rows."""

from dataclasses import replace
from datetime import date
from typing import NamedTuple

import numpy as np

from ...udfs.encoding import Feature
from ..records.batches import Batch, stored_batches
from ..records.expressions import narrowed
from ..records.features import judging_columns, sampled_columns
from ..records.labels import with_labels
from ..records.provenance import trained_on_sql
from ..records.rules import Rules, with_rules
from ..records.workspace import live_records
from ..runs.run import Run
from ..task import Task
from ..task.load import without_features
from ..task.schema import KEY
from ..warehouse.registry import ModelCard
from .folds import Fold
from .roles import Split
from .sample import count_labels, draw_sample_again
from .training_data import as_unlabelled

IS_SEEN = Feature("_is_seen", "boolean")
LEAST_SHARE = 0.9  # of the test rows, of which erasure or a corrected file may have taken a few


class Redrawn(NamedTuple):
    batches: list[Batch]
    fold: Fold


def redraw(run: Run, model: ModelCard, trained_as: Task, rules: Rules) -> Redrawn | None:
    """Return None if its test rows are gone, or lack a column that the task now needs."""
    if not model.ingests:
        return None
    left_out = set(trained_as.feature_names) - model.definitions.keys()
    task = without_features(trained_as, left_out, trained_as.name)
    columns = dict.fromkeys([*sampled_columns(task), *judging_columns(run.task)])
    roles = [*task.entity[:1], *filter(None, [task.time]), *task.event_columns, "label", KEY]
    then = task.definitions([*(column.name for column in sampled_columns(task)), *roles])
    now = run.task.definitions(
        [*(c.name for c in judging_columns(run.task)), *run.task.rule_columns]
    )
    batches = [
        batch
        for day, batch in stored_batches(run.store).items()
        if str(day) in model.ingests and not batch.defined_otherwise(then | now)
    ]
    if not (is_trained_on := trained_on_sql(model, batches)):
        return None
    as_of = date.fromisoformat(model.sample.get("labels_as_of") or str(model.trained_at.date()))
    records = with_labels(replace(run, task=task), live_records(run, batches), batches, as_of)
    records = narrowed(records.where(is_trained_on), task, task.train.where, "train.where")
    has_labels = bool(model.sample["rates"][1])
    rows = records.where("label IS NOT NULL") if has_labels else as_unlabelled(records)
    counts = replace(count_labels(rows, task), dates=[*map(date.fromisoformat, model.ingests)])
    rows = with_rules(rows, rules).with_columns({IS_SEEN.name: model.split["seen"]})
    highest = model.sample.get("highest_draws") or model.sample["rates"]
    sample = draw_sample_again(rows, task, [*columns, IS_SEEN], counts, highest)
    fold = Fold.of(sample, Split(**{k: v for k, v in model.split.items() if k != "seen"}))
    fold.roles["test"] &= sample.records[IS_SEEN.name].to_numpy() != 1
    labels = sample.label[fold.roles["test"]]
    is_whole = LEAST_SHARE <= len(labels) / model.sample["test"] <= 1 / LEAST_SHARE
    return Redrawn(batches, fold) if is_whole and len(np.unique(labels)) > has_labels else None
