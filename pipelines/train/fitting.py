"""From a sample to a scorer, on the driver."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...udfs.decisions import Calibration, Cutoff, Stake
from ...udfs.encoding import Feature, encode
from ...udfs.scorer import Scorer
from ...udfs.scorer_format import scorer_from_bytes, scorer_to_bytes
from ...udfs.steps import prepared
from ..errors import NightscoreError
from ..task import Task
from . import imbalance
from .calibration import platt_scaling, undo_sampling
from .cutoffs import choose_cutoff
from .evaluation import Outcomes, evaluate
from .features import declared_features, declared_stake, learn_categories
from .leaks import refuse_leaks
from .methods import METHODS
from .methods.method import Learned, Matrix, Problem
from .preparation import needs_dense, prepare
from .roles import Split
from .sample import Sample, quotas

# In the margin. A quarter of that at most reaches the probability.
TOLERANCE = 4e-6
CHECKED_ROWS = 20_000
MOST_DENSE_CELLS = 50_000_000


@dataclass(frozen=True)
class Fitted:
    scorer: Scorer
    booster: bytes | None
    metrics: dict[str, Any]
    notes: list[str]


def fit_scorer(task: Task, sample: Sample, split: Split) -> Fitted:
    """Fit, calibrate and decide on validation rows, and evaluate on the test rows."""
    fit, validation, test = (sample.part(rows) for rows in split.roles(sample).values())
    features, notes = learn_categories(declared_features(task), fit.records), []
    own, held = (Matrix(encode(features, part.records).T, part.label) for part in (fit, validation))
    refuse_leaks(
        features,
        _at_most(CHECKED_ROWS, own),
        _at_most(CHECKED_ROWS, held),
        task.features.allow_leak,
    )
    taken = _at_most(_most_rows(task, features), own)
    if taken is not own:
        notes.append(f"This recipe takes {len(taken.label):,} of the {len(own.label):,} fit rows.")
    scorer, learned = _learn(task, features, taken, held, notes)
    if learned.is_calibrated and taken is own and task.imbalance.name == "none":
        calibration = undo_sampling(sample.rates)
    else:
        margin = scorer.margin(validation.records)
        calibration = platt_scaling(margin, learned.is_vote, validation.label, validation.weight)
    scorer = replace(scorer, calibration=calibration)
    stake = _with_usual(declared_stake(task), fit.records)
    probability = scorer.probability(validation.records)
    cutoff = choose_cutoff(task.decision, stake, validation.label, probability, validation.weight)
    # What is checked and measured has been through the stored form.
    scorer = scorer_from_bytes(scorer_to_bytes(replace(scorer, cutoff=cutoff)))
    _check_against_library(scorer, learned, test.records.head(CHECKED_ROWS))
    scores = scorer.score(test.records)
    probability, flag = scores["probability"].to_numpy(), scores["flag"].to_numpy()
    outcomes = Outcomes(
        test.label, probability, flag, stake and stake.of(test.records), task.decision
    )
    return Fitted(scorer, learned.booster, evaluate(outcomes, test.weight, task.train.seed), notes)


def _learn(
    task: Task, features: tuple[Feature, ...], own: Matrix, held: Matrix, notes: list[str]
) -> tuple[Scorer, Learned]:
    method, params, seed = METHODS[task.model.name], task.model.params, task.train.seed
    preparation = prepare(features, own.values.T, own.label, task.prepare, method)
    steps = tuple(preparation.steps)
    balanced = imbalance.rebalanced(own, features, task.imbalance, seed)
    if (taken := _at_most(method.most_rows(params), balanced)) is not balanced:
        notes.append(
            f"{task.model.name} takes {len(taken.label):,} of {len(balanced.label):,} rows."
        )
    fit, validation = (replace(m, values=prepared(steps, m.values.T).T) for m in (taken, held))
    columns = preparation.names, preparation.is_categorical
    learned = method.fit(Problem(fit, validation, *columns, taken is not own, seed), params)
    return Scorer(features, steps, learned.model, Calibration(), Cutoff(1)), learned


def _most_rows(task: Task, features: tuple[Feature, ...]) -> int | None:
    """What the resampler can take, and what fits in memory once categories are one-hot."""
    limits = [imbalance.MOST_ROWS.get(task.imbalance.name)]
    if (
        needs_dense(task.prepare, METHODS[task.model.name])
        or task.imbalance.name in imbalance.DENSE
    ):
        limits.append(MOST_DENSE_CELLS // sum(max(2, len(f.categories or ())) for f in features))
    return min(filter(None, limits), default=None)


def _at_most(most: int | None, rows: Matrix) -> Matrix:
    """Evenly spaced rows of each class, whose order is a hash's, with the rare class kept first."""
    if not most or len(rows.label) <= most:
        return rows
    by_label = [np.flatnonzero(rows.label == label) for label in (0, 1)]
    wanted = quotas((len(by_label[0]), len(by_label[1])), most)
    spaced = [own[np.arange(n) * len(own) // n] for own, n in zip(by_label, wanted, strict=True)]
    chosen = np.sort(np.concatenate(spaced))
    weight = None if rows.weight is None else rows.weight[chosen]
    return Matrix(rows.values[chosen], rows.label[chosen], weight)


def _with_usual(stake: Stake | None, fitted: pd.DataFrame) -> Stake | None:
    if not stake:
        return None
    known = replace(stake, usual=np.nan).of(fitted)
    return replace(stake, usual=0.0 if np.isnan(known).all() else float(np.nanmedian(known)))


def _check_against_library(scorer: Scorer, learned: Learned, records: pd.DataFrame) -> None:
    theirs = learned.library_margin(prepared(scorer.steps, encode(scorer.features, records)).T)
    gap = (np.abs(scorer.margin(records) - theirs) / np.maximum(1, np.abs(theirs))).max()
    if not gap <= TOLERANCE:
        raise NightscoreError(
            f"The scorer differs from its library by {gap:.2g}, so it was not stored."
        )
