"""What a scorer must show on rows that it has never seen, before it is stored."""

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
    """It must give its library's margins and chances and, if mitigated, both decisions."""
    width = sum(max(1, feature.codes) for feature in fitted.scorer.features)
    records = records.head(min(CHECKED_ROWS, CHECKED_CELLS // width))
    scores, scorer = fitted.scorer.score(records), fitted.scorer
    libraries = dict(
        zip(
            scorer.group_pair.scorers if scorer.group_pair else (),
            fitted.learned.sides,
            strict=True,
        )
    )
    for own, rows in scorer.by_side(records):
        learned = libraries.get(own, fitted.learned)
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


def require_equal(ours: np.ndarray, theirs: np.ndarray, tolerance: float) -> None:
    gap = (np.abs(ours - theirs) / np.maximum(1, np.abs(theirs))).max()
    if not gap <= tolerance:
        raise NightscoreError(
            f"The scorer differs from its library by {gap:.2g}, so it was not stored."
        )
