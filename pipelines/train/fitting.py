"""From a sample to a scorer, on the driver."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...udfs.encoding import Feature, encode
from ...udfs.scorer import Scorer, logistic
from ...udfs.scorer_format import scorer_from_bytes, scorer_to_bytes
from ..errors import NightscoreError
from ..task import Task
from .boosting import fit_booster
from .evaluation import best_f1_threshold, evaluate
from .features import learn_categories
from .roles import Split
from .sample import Sample
from .xgboost_export import export_booster

TOLERANCE = 1e-6


@dataclass(frozen=True)
class Fitted:
    scorer: Scorer
    booster: bytes
    metrics: dict[str, float]


def prior_offset(rates: tuple[float, float]) -> float:
    """What sampling added to the log-odds, negated (Dal Pozzolo and others, 2015)."""
    return math.log(rates[0] / rates[1])


def fit_scorer(task: Task, features: tuple[Feature, ...], sample: Sample, split: Split) -> Fitted:
    """Fit, choose the threshold on validation rows, and evaluate on the test rows."""
    fit, validation, test = split.roles(sample).values()
    label, weight, records = sample.label, sample.weight, sample.records
    features = learn_categories(features, records.loc[fit])
    matrix = encode(features, records).T
    parts = [(matrix[rows], label[rows]) for rows in (fit, validation)]
    booster = fit_booster(features, parts[0], parts[1], task.model.params, task.train.seed)
    scorer = Scorer(features, export_booster(booster), prior_offset(sample.rates), threshold=1)
    threshold = task.decision.threshold or best_f1_threshold(
        label[validation], scorer.probability(records.loc[validation]), weight[validation]
    )
    # What is checked and measured has been through the stored form.
    scorer = scorer_from_bytes(scorer_to_bytes(replace(scorer, threshold=threshold)))
    probability, flag = scorer.score(records.loc[test]).to_numpy().T
    margin = booster.inplace_predict(matrix[test], predict_type="margin").astype(float)
    if not (gap := np.abs(probability - logistic(margin + scorer.offset)).max()) <= TOLERANCE:
        raise NightscoreError(
            f"The scorer differs from XGBoost by {gap:.2g}, so it was not stored."
        )
    metrics = evaluate(label[test], probability, flag, weight[test])
    return Fitted(scorer, bytes(booster.save_raw("ubj")), metrics)
