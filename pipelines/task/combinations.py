"""Refuses a recipe whose choices make no sense together, and says why."""

import math
from collections.abc import Iterator

from pydantic import ValidationError

from ..errors import nearest
from .schema import Task

SYNTHETIC_SAMPLERS = ("smote", "cluster_centroids")
MOST_GRID_POINTS = 100_000


def check_recipe(task: Task) -> None:
    """Raise ValueError for the first problem with the task's recipe."""
    checks = (
        _feature_problems,
        _scorecard_problems,
        _cost_problems,
        _autoencoder_problems,
        _tuning_problems,
        _mitigation_problems,
    )
    for check in checks:
        for problem in check(task):
            raise ValueError(problem)


def _feature_problems(task: Task) -> Iterator[str]:
    for name in task.features.include:
        if objection := task.objection(name):
            yield f'features: "{name}" cannot be a feature: {objection}'
    if task.train.gap_days and not task.calendar_time:
        yield "train.gap_days needs a time column that is a date or a timestamp"
    monotone, prepare = getattr(task.model.params, "monotone", ()), task.prepare
    for name in (*prepare.log, *monotone):
        if name not in task.feature_names:
            yield f'"{name}" is not a feature, so it cannot be logged or constrained'
    if monotone and mixes_features(task):
        yield (
            "model.params.monotone cannot hold once PCA, unit length, LFR or a model that fills "
            "gaps mixes features"
        )


def mixes_features(task: Task) -> bool:
    prepare = task.prepare
    is_projected = prepare.components or "unit_length" in prepare.scale
    is_estimated = prepare.impute in ("regression", "neural", "auto")
    return bool(is_projected or is_estimated or task.mitigation.name == "lfr")


def _scorecard_problems(task: Task) -> Iterator[str]:
    if task.model.name != "scorecard":
        return
    if task.prepare.model_dump(exclude_defaults=True):
        yield "the scorecard bins each feature as it is, so `prepare` cannot apply to it"
    if task.mitigation.params.needs_dense or task.mitigation.params.stage in ("during", "hybrid"):
        yield f"mitigation: {task.mitigation.name} would leave no table of points. Try reweighing"
    for name, bins in task.model.params.bins.items():
        if name not in task.feature_names:
            yield f'model.params.bins: "{name}" is no feature. {nearest(name, task.feature_names)}'
        is_category = task.stored_columns[name].type in ("category", "code")
        if any(isinstance(bin, tuple) != is_category for bin in bins):
            form = "groups, as in [[a, b], [c]]" if is_category else "edges, as in [10, 50]"
            yield f"model.params.bins.{name}: give {form}"


def _cost_problems(task: Task) -> Iterator[str]:
    losses = [getattr(task.model.params, "loss", ""), *task.tune.params.get("loss", ())]
    is_by_amount = any(str(loss).endswith("by_amount") for loss in losses)
    if is_by_amount and task.imbalance.name in SYNTHETIC_SAMPLERS:
        yield f"{task.imbalance.name} makes up rows, which have no amount to weigh the loss by"
    if task.amount:
        return
    if is_by_amount:
        yield "a loss weighted by amount needs the task's amount"
    if task.decision.review_cost and not task.decision.miss_cost:
        yield "decision.review_cost needs miss_cost, or else the task's amount"
    if task.loss_given_default != 1:
        yield "loss_given_default needs the task's amount"


def _autoencoder_problems(task: Task) -> Iterator[str]:
    if task.model.name != "autoencoder":
        if task.decision.z_score:
            yield "decision.z_score is for the autoencoder's anomaly score"
        return
    uses_labels = {
        "imbalance": task.imbalance.name != "none",
        "prepare.select": task.prepare.select,
        "mitigation": task.mitigation.name != "none",
    }
    for setting, is_set in uses_labels.items():
        if is_set:
            yield f"the autoencoder is fitted without labels, so {setting} cannot apply to it"
    if task.decision.as_fitted:
        yield "the autoencoder makes no decision of its own, so decision.as_fitted cannot apply"
    if task.prepare.components:
        yield "the autoencoder explains a flag by each feature's error, which PCA would mix up"


def _tuning_problems(task: Task) -> Iterator[str]:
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


def _mitigation_problems(task: Task) -> Iterator[str]:
    mitigation, name = task.mitigation, task.mitigation.name
    if mitigation.attribute and mitigation.attribute not in task.protected:
        advice = nearest(mitigation.attribute, task.protected)
        yield f'mitigation.attribute: "{mitigation.attribute}" is not a protected column. {advice}'
    if name == "none":
        return
    if not task.protected:
        yield f"mitigation: {name} needs a protected column to even out"
    if mitigation.params.needs_group and not mitigation.group_at_decision:
        yield (
            f"mitigation: {name} reads each person's group to decide, which lending law may "
            "forbid, as Regulation B does in the US. fair_boosting does not. To use it all the "
            "same, set mitigation.group_at_decision: true"
        )
    stage, balancing = mitigation.params.stage, task.imbalance.name
    if stage in ("during", "hybrid") and balancing != "none":
        yield f"mitigation: {name} weighs the rows itself, so imbalance must be none"
    if stage == "before" and balancing in SYNTHETIC_SAMPLERS:
        yield f"{balancing} makes up rows, which have no group for {name} to even out"
    if stage != "before" and task.decision.by_cost and not task.decision.miss_cost:
        yield f"mitigation: {name} needs a threshold on the probability, not on expected loss"
    needs_xgboost = name == "fair_boosting" or mitigation.params.has_own_model
    if needs_xgboost and task.model.name != "xgboost":
        yield f"mitigation: {name} brings its own model, so model.name must stay as it is"
    if mitigation.params.has_own_model and (task.tune.params or task.model.params.monotone):
        yield f"mitigation: {name} brings its own model, which tune and monotone do not reach"
