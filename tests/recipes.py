"""Trains recipes as `train` does, on a sample made here, so that no Spark is needed."""

from types import SimpleNamespace

import numpy as np
from tables import LOANS, loans, task_of

from nightscore.pipelines.train.evaluation import evaluate, outcomes
from nightscore.pipelines.train.folds import Fold
from nightscore.pipelines.train.leaks import refuse_leaks
from nightscore.pipelines.train.roles import choose_split
from nightscore.pipelines.train.sample import Sample
from nightscore.pipelines.train.tuning import fit_tuned
from nightscore.pipelines.train.verification import verify
from nightscore.udfs.scorer import DECISION_DRAW

TASK = LOANS.partition("model:")[0]
NUMBERS = ["amount", "income", "noise", "twin"]
QUICK = "model.params={learning_rate: 0.2, max_depth: 3, early_stopping_rounds: 10}"


def as_sent(frame):
    """Return the records as the UDF gets them, with two more numbers and a random draw."""
    random = np.random.default_rng(len(frame))
    extra = {"noise": random.normal(size=len(frame)), "twin": 2 * frame.income.fillna(50) + 1}
    extra[DECISION_DRAW] = random.random(len(frame))
    frame = frame.assign(**extra, branch=frame.branch.astype("string").astype(object))
    return frame.astype(dict.fromkeys(NUMBERS, "float32"))


def recipe(*overrides):
    task = task_of(TASK, "columns.noise=number", "columns.twin=number", *overrides)
    is_default_xgboost = (
        task.model.name == "xgboost" and "params" not in task.model.model_fields_set
    )
    return recipe(*overrides, QUICK) if is_default_xgboost else task


def fold_of(frame, task):
    label, split_draw = frame.defaulted.to_numpy(), np.random.default_rng(0).random(len(frame))
    sample = Sample(frame, label, np.full(len(frame), np.nan), split_draw, (1, float(label.any())))
    return Fold.of(sample, choose_split(sample, task.train, may_stratify=label.any()))


def fitted(frame, *overrides):
    """Return the trained recipe with its metrics, then the fit, validation and test rows."""
    fold = fold_of(frame, task := recipe(*overrides))
    refuse_leaks(task, fold)
    result = fit_tuned(task, fold)
    verify(task, result, fold.test.records)
    metrics = evaluate(
        outcomes(task, result.scorer, result.encoding, fold.test), fold.test.weight, 0
    )
    parts = (part.records for part in (fold.fit, fold.validation, fold.test))
    return SimpleNamespace(**vars(result), metrics=metrics), *parts


FRAME, FRESH = as_sent(loans(2500)), as_sent(loans(20_000, seed=1))
