"""Refuses a recipe whose choices make no sense together, and says why."""

import math
from collections.abc import Iterator

from pydantic import ValidationError

from ..errors import nearest
from .schema import Task

MAKE_UP_ROWS = ("smote", "cluster_centroids")
MOST_GRID_POINTS = 100_000


def check_recipe(task: Task) -> None:
    for objections in _features, _money, _autoencoder, _tuning, _mitigation:
        for objection in objections(task):
            raise ValueError(objection)


def _features(task: Task) -> Iterator[str]:
    for name in task.features.include:
        if objection := task.objection(name):
            yield f'features: "{name}" cannot be a feature: {objection}'
    if task.train.gap_days and not task.calendar_time:
        yield "train.gap_days needs a time column that is a date or a timestamp"
    monotone, prepare = getattr(task.model.params, "monotone", ()), task.prepare
    for name in (*prepare.log, *monotone):
        if name not in task.feature_names:
            yield f'"{name}" is not a feature, so it cannot be logged or constrained'
    mixes = prepare.components or "unit_length" in prepare.scale or task.mitigation.name == "lfr"
    if monotone and (mixes or prepare.impute in ("regression", "neural", "auto")):
        yield (
            "model.params.monotone cannot hold once PCA, unit length, LFR or a model that fills "
            "gaps mixes features"
        )


def _money(task: Task) -> Iterator[str]:
    losses = [getattr(task.model.params, "loss", ""), *task.tune.params.get("loss", ())]
    is_by_amount = any(str(loss).endswith("by_amount") for loss in losses)
    if is_by_amount and task.imbalance.name in MAKE_UP_ROWS:
        yield f"{task.imbalance.name} makes up rows, which have no amount to weigh the loss by"
    if task.amount:
        return
    if is_by_amount:
        yield "a loss weighted by amount needs the task's amount"
    if task.decision.review_cost and not task.decision.miss_cost:
        yield "decision.review_cost needs miss_cost, or else the task's amount"
    if task.loss_given_default != 1:
        yield "loss_given_default needs the task's amount"


def _autoencoder(task: Task) -> Iterator[str]:
    if task.model.name != "autoencoder":
        if task.decision.z_score:
            yield "decision.z_score is for the autoencoder's anomaly score"
        return
    uses_labels = {
        "imbalance": task.imbalance.name != "none",
        "prepare.select": task.prepare.select,
        "mitigation": task.mitigation.name != "none",
    }
    for setting in filter(uses_labels.get, uses_labels):
        yield f"the autoencoder is fitted without labels, so {setting} cannot apply to it"
    if task.decision.as_fitted:
        yield "the autoencoder makes no decision of its own, so decision.as_fitted cannot apply"
    if task.prepare.components:
        yield "the autoencoder explains a flag by each feature's error, which PCA would mix up"


def _tuning(task: Task) -> Iterator[str]:
    if task.tune.metric == "total_cost" and not task.decision.review_cost:
        yield "tune.metric: total_cost needs decision.review_cost"
    if "monotone" in task.tune.params:
        yield "tune.params: monotone is a promise about the model, and not a setting to search"
    try:
        points = math.prod(map(len, task.tuned_choices.values()))
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, ["tune.params", *problem["loc"][:1]]))
        yield f"{where}: {problem['msg'].removeprefix('Value error, ')}"
    else:
        if task.tune.search == "grid" and points > MOST_GRID_POINTS:
            yield f"tune.params make a grid of {points:,} settings. Use tune.search: random"


def _mitigation(task: Task) -> Iterator[str]:
    chosen, name = task.mitigation, task.mitigation.name
    if chosen.attribute and chosen.attribute not in task.protected:
        advice = nearest(chosen.attribute, task.protected)
        yield f'mitigation.attribute: "{chosen.attribute}" is not a protected column. {advice}'
    if name == "none":
        return
    if not task.protected:
        yield f"mitigation: {name} needs a protected column to even out"
    if chosen.params.needs_group and not chosen.group_at_decision:
        yield (
            f"mitigation: {name} reads each person's group to decide, which lending law may "
            "forbid, as Regulation B does in the US. fair_boosting does not. To use it all the "
            "same, set mitigation.group_at_decision: true"
        )
    stage, balancing = chosen.params.stage, task.imbalance.name
    if stage in ("during", "hybrid") and balancing != "none":
        yield f"mitigation: {name} weighs the rows itself, so imbalance must be none"
    if stage == "before" and balancing in MAKE_UP_ROWS:
        yield f"{balancing} makes up rows, which have no group for {name} to even out"
    if stage != "before" and task.decision.by_cost and not task.decision.miss_cost:
        yield f"mitigation: {name} needs a threshold on the probability, not on expected loss"
    needs_xgboost = name == "fair_boosting" or chosen.params.has_own_model
    if needs_xgboost and task.model.name != "xgboost":
        yield f"mitigation: {name} brings its own model, so model.name must stay as it is"
    if chosen.params.has_own_model and (task.tune.params or task.model.params.monotone):
        yield f"mitigation: {name} brings its own model, which tune and monotone do not reach"
