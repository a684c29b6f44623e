"""Measures a scorer's quality on the test rows, with bootstrap intervals."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...udfs.scorer import Scorer, side_of
from ..stats.outcomes import Outcomes
from ..task import Task
from .problem import Encoding
from .sample import Sample

RESAMPLES = 200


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
