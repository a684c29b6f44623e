"""Checks a scorer on unseen rows before it is stored."""

import numpy as np
import pandas as pd

from ...udfs.encoding import encode
from ...udfs.steps import prepared
from ..errors import InputError, NightscoreError
from ..task import Task
from .fitting import Fitted

CHECKED_ROWS = 20_000
CHECKED_CELLS = 20_000_000


def verify(task: Task, fitted: Fitted, records: pd.DataFrame) -> None:
    """Raise if the scorer differs from its library or, once mitigated, decides all rows alike."""
    width = sum(max(1, feature.codes) for feature in fitted.scorer.features)
    records = records.head(min(CHECKED_ROWS, CHECKED_CELLS // width))
    scores, scorer = fitted.scorer.score(records), fitted.scorer
    group_scorers = scorer.group_pair.scorers if scorer.group_pair else ()
    learned_by_scorer = dict(zip(group_scorers, fitted.learned.by_group, strict=True))
    for group_scorer, rows in scorer.by_group(records):
        learned = learned_by_scorer.get(group_scorer, fitted.learned)
        values = prepared(fitted.steps, encode(scorer.features, records.iloc[rows])).T
        compared = [("margin", learned.library_margin), ("chance", learned.library_chance)]
        for column, library in compared:
            if library:
                require_equal(scores[column].to_numpy()[rows], library(values), learned.tolerance)
    if task.mitigation.name != "none" and np.ptp(scores["chance"].to_numpy()) < 1e-9:
        raise InputError(
            f"With {task.mitigation.name} every record gets the same decision, which only looks "
            "fair, so the model was not stored. Weaken the mitigation, or choose another."
        )


def require_equal(actual: np.ndarray, expected: np.ndarray, tolerance: float) -> None:
    """Raise unless the values agree: absolutely below 1, and relatively above."""
    gap = (np.abs(actual - expected) / np.maximum(1, np.abs(expected))).max()
    if not gap <= tolerance:
        raise NightscoreError(
            f"The scorer differs from its library by {gap:.2g}, so it was not stored."
        )
