"""Chooses the model's settings by cross-validation inside the training rows."""

import logging
import time
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid, ParameterSampler

from ..errors import InputError
from ..task import Task
from ..task.recipe import LOWER_IS_BETTER, Mitigation
from .evaluation import outcomes
from .fitting import Fitted, fit_recipe
from .folds import Fold, folds

log = logging.getLogger(__name__)


def fit_tuned(task: Task, fold: Fold) -> Fitted:
    """Fit the task's recipe with the best of the settings that it asks to try."""
    if not task.tune.params:
        return fit_recipe(task, fold)
    if not fold.sample.has_labels:
        raise InputError("tune needs labels to judge the settings by, and the records have none.")
    tuning, deadline = task.tune, time.monotonic() + 60 * task.tune.minutes
    inner = list(folds(fold.training, task.train, fold.method, tuning.folds))
    candidates, tried = _candidates(task), []
    for settings in candidates:
        if tried and time.monotonic() > deadline:
            break
        log.info("Trying settings %s of %s", len(tried) + 1, len(candidates))
        tried.append({"params": settings, tuning.metric: _quality(task, settings, inner)})
    choose = min if tuning.metric in LOWER_IS_BETTER else max
    best = choose(tried, key=lambda trial: trial[tuning.metric])
    chosen = ", ".join(f"{name} {value}" for name, value in best["params"].items())
    notes = [f"Tuning chose {chosen}, of {len(tried)} settings tried."]
    if len(tried) < len(candidates):
        notes.append(f"tune.minutes ran out with {len(candidates) - len(tried)} settings untried.")
    fitted = fit_recipe(task.with_params(best["params"]), fold)
    facts = {**fitted.facts, "tuned": best["params"], "tried": tried}
    return replace(fitted, notes=notes + fitted.notes, facts=facts)


def _candidates(task: Task) -> list[dict[str, Any]]:
    space = task.tuned_choices
    grid = ParameterGrid(space)
    if task.tune.search == "grid":
        return list(grid)
    count = min(task.tune.trials, len(grid))
    return list(ParameterSampler(space, count, random_state=task.train.seed))


def _quality(task: Task, settings: dict[str, Any], inner: list[Fold]) -> float:
    """Return the unmitigated model's mean metric over the inner folds."""
    if task.model.name == "xgboost":  # it needs no cross-validation of its own inside this one
        settings = {"folds": 0} | settings
    no_mitigation = Mitigation.model_validate({})
    candidate = task.with_params(settings).model_copy(update={"mitigation": no_mitigation})
    by_fold = []
    for fold in inner:
        fitted = fit_recipe(candidate, fold)
        tested = outcomes(candidate, fitted.scorer, fitted.encoding, fold.test)
        by_fold.append(tested.metrics(fold.test.weight)[task.tune.metric])
    return float(np.mean(by_fold))
