"""How far the score and each feature have moved since training, by period."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..monitor import drift
from ..monitor.baseline import Bins, column
from ..records.sampling import draw_rows, draw_sql, identity_columns
from ..runs.run import Run
from ..warehouse.registry import model_detail
from .decisions import Decisions
from .figures import Figure, Segment
from .holdout import PERIOD, Holdout

MOST_CELLS = 20_000_000


def stability(run: Run, holdout: Holdout, decisions: Decisions) -> Iterator[Figure]:
    """The scores are all counted, and the features in a sample of each period."""
    task, scorer, limits = run.task, decisions.model.decider.scorer, run.task.monitor
    if not (baseline := model_detail(run.store, decisions.model.number, "baseline")):
        return
    scores = dict(list(decisions.counts("score", by=[PERIOD]).groupby(PERIOD)))
    features = [feature for feature in scorer.features if feature.name not in limits.ignore]
    wanted = min(limits.sample_rows, MOST_CELLS / len(scores) / max(len(features), 1))
    shares = (
        f"WHEN {PERIOD} = DATE '{period}' THEN {float(wanted / counts['rows'].sum())!r}D"
        for period, counts in scores.items()
    )
    draw = draw_sql("monitor", task, identity_columns(task, has_several_batches=True))
    share = f"CASE {' '.join(shares)} END"
    sample = draw_rows(holdout.records, draw, share, features, {PERIOD: PERIOD})

    def figure(period: Any, metric: str, counts: np.ndarray, bins: Bins) -> Figure:
        reading = drift.stability("", "", counts, bins, limits)
        segment = Segment("stability", f"period={period}", counts.sum())
        return segment.figure(metric, reading.value, reading.status)

    for period, of_period in scores.items():
        bins = Bins(**baseline["score"])
        position = np.searchsorted(bins.edges, of_period["score"])
        yield figure(
            period, "psi", np.bincount(position, of_period["rows"], len(bins.counts)), bins
        )
        records = sample.loc[sample[PERIOD] == period]
        for feature in features:
            bins = Bins(**baseline["features"][feature.name])
            yield figure(period, f"psi:{feature.name}", bins.count(*column(feature, records)), bins)
