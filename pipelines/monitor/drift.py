"""Compares one batch with the model's training rows, and with the nights before it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ...udfs.encoding import Feature
from ..task.limits import Monitor
from .baseline import DOMINANT_SHARE, MISSING, UNSEEN, Bins, column
from .readings import Reading, verdict

LEAST_SHARE = 1e-4
FEWEST_NIGHTS = 3


def psi(counts: np.ndarray, baseline: np.ndarray) -> float:
    """Return the population stability index, `Σ (A - E) ln(A / E)` over the bins' shares."""
    actual, expected = (np.maximum(bins / bins.sum(), LEAST_SHARE) for bins in (counts, baseline))
    return float((actual - expected) @ np.log(actual / expected))


def p_value(counts: Any, baseline: Any) -> float:
    """Return the p-value of the G-test that both counts have the same distribution.

    The statistic is `2 Σ O ln(O / E)`, which a rare bin does not inflate as it does Pearson's.
    """
    table = np.array([counts, baseline], float)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    statistic = 2 * table[table > 0] @ np.log(table[table > 0] / expected[table > 0])
    return float(chdtrc(max(np.count_nonzero(expected[0]) - 1, 1), max(statistic, 0)))


def of_size(rows: int, recent: Sequence[int], limits: Monitor) -> Reading:
    """Compare a batch's row count with those of recent nights."""
    if len(recent) < FEWEST_NIGHTS:
        return Reading("batch", "batch", "row_count", rows, n=rows, status="insufficient_data")
    # Quiet weekends are far from the median, so only a size far outside the recent range fails.
    baseline = median(recent)
    is_far = not min(recent) / limits.max_ratio <= rows <= max(recent) * limits.max_ratio
    is_notable = not baseline / limits.max_ratio <= rows <= baseline * limits.max_ratio
    return Reading(
        "batch", "batch", "row_count", rows, baseline, rows, verdict(is_far, 0, is_notable)
    )


def of_feature(
    feature: Feature, sample: pd.DataFrame, bins: Bins | None, limits: Monitor
) -> Iterator[Reading]:
    """Yield a feature's PSI, its missing rate and, if it is categorical, its unseen rate."""
    values, is_missing = column(feature, sample)
    counts = (bins or Bins([], None, [])).count(values, is_missing)
    yield stability("feature", feature.name, counts, bins, limits)
    if bins:
        yield from _stability_of_the_rest(feature.name, counts, bins, limits)
    rates = {"missing_rate": MISSING}
    if feature.categories is not None:
        rates["unseen_rate"] = UNSEEN
    for metric, index in rates.items():
        rate = counts[index] / len(values)
        reading = Reading("feature", feature.name, metric, rate, n=len(values))
        if not bins:
            yield replace(reading, status="insufficient_data")
            continue
        baseline = bins.counts[index] / sum(bins.counts)
        change = abs(rate - baseline) if index == MISSING else rate - baseline
        p = p_value(_bin_and_rest(counts, index), _bin_and_rest(bins.counts, index))
        status = verdict(change > limits.max_rate_change, p)
        yield replace(reading, baseline=baseline, status=status, judged_by=limits.max_rate_change)


def of_scores(
    scores: np.ndarray, flags: Sequence[int], baseline: dict[str, Any] | None, limits: Monitor
) -> Iterator[Reading]:
    """Yield the scores' PSI and the flag rate.

    `flags` counts the whole batch's records that passed, and those that were flagged.
    """
    bins = Bins(**baseline["score"]) if baseline else None
    counts = (bins or Bins([], None, [])).count(scores, np.isnan(scores))
    yield stability("score", "score", counts, bins, limits)
    rate = flags[1] / sum(flags)
    reading = Reading("score", "score", "flag_rate", rate, n=sum(flags))
    if not (baseline and baseline["flags"]):
        yield replace(reading, status="insufficient_data")
        return
    baseline_rate = baseline["flags"][1] / sum(baseline["flags"])
    is_far = not baseline_rate / limits.max_ratio <= rate <= baseline_rate * limits.max_ratio
    status = verdict(is_far, p_value(flags, baseline["flags"]), is_notable=True)
    yield replace(reading, baseline=baseline_rate, status=status)


def _stability_of_the_rest(
    name: str, counts: np.ndarray, bins: Bins, limits: Monitor
) -> Iterator[Reading]:
    """Where most rows are in one bin, as zeros often are, no change of the others shows in PSI."""
    commonest = int(np.argmax(bins.counts))
    rest, baseline = np.delete(counts, commonest), np.delete(bins.counts, commonest)
    is_dominant = bins.counts[commonest] > DOMINANT_SHARE * sum(bins.counts)
    if is_dominant and rest.any() and np.count_nonzero(baseline) > 1:
        reading = stability("feature", name, rest, replace(bins, counts=baseline.tolist()), limits)
        yield replace(reading, metric="psi_of_the_rest")


def _bin_and_rest(counts: Any, index: int) -> list[int]:
    return [counts[index], sum(counts) - counts[index]]


def stability(
    kind: str, subject: str, counts: np.ndarray, bins: Bins | None, limits: Monitor
) -> Reading:
    if not bins:
        return Reading(kind, subject, "psi", None, n=int(counts.sum()), status="insufficient_data")
    value = psi(counts, np.array(bins.counts))
    status = verdict(value > limits.max_psi, p_value(counts, bins.counts), value > limits.warn_psi)
    return Reading(kind, subject, "psi", value, None, int(counts.sum()), status, limits.max_psi)
