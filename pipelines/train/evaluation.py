"""Measures a scorer's quality on the test rows, with bootstrap intervals."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...udfs.scorer import Scorer, side_of
from ..audit.counts import count_sample
from ..stats.matrix import in_proportion
from ..stats.outcomes import Outcomes
from ..task import Task
from ..warehouse.store import Row
from .folds import Fold
from .problem import Encoding
from .sample import Sample

RESAMPLES, AUDITED_ROWS = 200, 100_000


def of_decisions(task: Task, scorer: Scorer, encoding: Encoding, fold: Fold) -> Row:
    """Return the columns of `models` that judge its decisions."""
    tested = outcomes(task, scorer, encoding, fold.test)
    return {
        "metrics": evaluate(tested, fold.test.weight, task.train.seed),
        "curves": tested.curves(fold.test.weight),
        "group_counts": _group_counts(task, scorer, fold) if task.protected else None,
    }


def outcomes(task: Task, scorer: Scorer, encoding: Encoding, test: Sample) -> Outcomes:
    """Score the test rows."""
    scores, exposure, group = scorer.score(test.records), encoding.exposure, encoding.group
    return Outcomes(
        test.label,
        scores["probability"].to_numpy(),
        scores["flag"].to_numpy(),
        exposure.of(test.records) if exposure else None,
        side_of(group, test.records) if group else None,
        task.decision.review_cost,
        task.decision.miss_cost,
    )


def resampled(weight: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    """Yield the weights of a Bayesian bootstrap (Rubin, 1981), which never loses a rare class."""
    random = np.random.default_rng(seed)
    return (weight * random.exponential(size=len(weight)) for _ in range(RESAMPLES))


def evaluate(tested: Outcomes, weight: np.ndarray, seed: int) -> dict[str, Any]:
    """Return each metric, with the 95% `intervals` and the `standard_errors`."""
    draws = list(map(tested.metrics, resampled(weight, seed)))
    values = {name: [draw[name] for draw in draws] for name in draws[0]}
    return {
        **tested.metrics(weight),
        "intervals": {name: np.quantile(v, [0.025, 0.975]).tolist() for name, v in values.items()},
        "standard_errors": {name: float(np.std(v, ddof=1)) for name, v in values.items()},
    }


def _group_counts(task: Task, scorer: Scorer, fold: Fold) -> Row:
    """Count what an audit of the sample would, for a promotion's gate to judge."""
    sample = fold.sample
    rows = in_proportion(sample.label, sample.weight, AUDITED_ROWS)
    records = sample.records.iloc[rows].reset_index(drop=True)
    scored = scorer.score(records).assign(
        label=sample.label[rows] if sample.has_labels else np.nan,
        seen_in_training=~fold.roles["test"][rows],
    )
    return count_sample(records, scored, task).to_dict("list")  # pyright: ignore[reportReturnType]
