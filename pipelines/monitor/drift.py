"""One batch against the model's training rows, and against the nights before it."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ...udfs.encoding import Feature
from ..task.limits import Monitor
from .baseline import MISSING, UNSEEN, Bins, column
from .readings import Reading, verdict

LEAST_SHARE = 1e-4
FEWEST_NIGHTS = 3


def psi(counts: np.ndarray, baseline: np.ndarray) -> float:
    """The population stability index: `Σ (A - E) ln(A / E)` over the bins' shares."""
    actual, expected = (np.maximum(own / own.sum(), LEAST_SHARE) for own in (counts, baseline))
    return float((actual - expected) @ np.log(actual / expected))


def p_value(counts: Any, baseline: Any) -> float:
    """The G-test of one distribution, which a rare bin cannot fool as it can Pearson's."""
    table = np.array([counts, baseline], float)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    statistic = 2 * table[table > 0] @ np.log(table[table > 0] / expected[table > 0])
    return float(chdtrc(max(np.count_nonzero(expected[0]) - 1, 1), max(statistic, 0)))


def of_size(rows: int, recent: Sequence[int], limits: Monitor) -> Reading:
    if len(recent) < FEWEST_NIGHTS:
        return Reading("batch", "batch", "row_count", rows, n=rows, status="insufficient_data")
    # A size within the recent range is no news, however quiet weekends make the median look.
    usual = median(recent)
    is_far = not min(recent) / limits.max_ratio <= rows <= max(recent) * limits.max_ratio
    is_notable = not usual / limits.max_ratio <= rows <= usual * limits.max_ratio
    return Reading("batch", "batch", "row_count", rows, usual, rows, verdict(is_far, 0, is_notable))


def of_feature(
    feature: Feature, sample: pd.DataFrame, bins: Bins | None, limits: Monitor
) -> Iterator[Reading]:
    values, is_missing = column(feature, sample)
    counts = (bins or Bins([], None, [])).count(values, is_missing)
    yield _stability("feature", feature.name, counts, bins, limits)
    rates = {"missing_rate": MISSING} | (
        {"unseen_rate": UNSEEN} if feature.categories is not None else {}
    )
    for metric, at in rates.items():
        about, now = ("feature", feature.name, metric), counts[at] / len(values)
        if not bins:
            yield Reading(*about, now, n=len(values), status="insufficient_data")
            continue
        then, split = (
            bins.counts[at] / sum(bins.counts),
            [[c[at], sum(c) - c[at]] for c in (counts, bins.counts)],
        )
        change = abs(now - then) if at == MISSING else now - then
        yield Reading(
            *about,
            now,
            then,
            len(values),
            verdict(change > limits.max_rate_change, p_value(*split)),
        )


def of_scores(
    scores: np.ndarray, flags: Sequence[int], baseline: dict[str, Any] | None, limits: Monitor
) -> Iterator[Reading]:
    """`flags` counts the whole batch's records that passed, and that were flagged."""
    bins = Bins(**baseline["score"]) if baseline else None
    yield _stability(
        "score", "score", (bins or Bins([], None, [])).count(scores, np.isnan(scores)), bins, limits
    )
    about, now = ("score", "score", "flag_rate"), flags[1] / sum(flags)
    if not baseline:
        yield Reading(*about, now, n=sum(flags), status="insufficient_data")
        return
    then = baseline["flags"][1] / sum(baseline["flags"])
    is_far = not then / limits.max_ratio <= now <= then * limits.max_ratio
    yield Reading(
        *about, now, then, sum(flags), verdict(is_far, p_value(flags, baseline["flags"]), True)
    )


def _stability(
    kind: str, subject: str, counts: np.ndarray, bins: Bins | None, limits: Monitor
) -> Reading:
    if not bins:
        return Reading(kind, subject, "psi", None, n=int(counts.sum()), status="insufficient_data")
    value = psi(counts, np.array(bins.counts))
    status = verdict(value > limits.max_psi, p_value(counts, bins.counts), value > limits.warn_psi)
    return Reading(kind, subject, "psi", value, n=int(counts.sum()), status=status)
