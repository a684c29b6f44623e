"""Cuts a feature into bins, and finds the shape of its risk."""

from itertools import pairwise

import numpy as np
from scipy.special import xlogy

# Twice the gain in log-likelihood that it takes to believe in one turn, and in each further step.
EVIDENCE_OF_A_TURN, EVIDENCE_PER_STEP = 12, 4


def fine_edges(values: np.ndarray, weight: np.ndarray, count: int) -> np.ndarray:
    """Return round numbers near the quantiles. A value that fills a bin gets one to itself."""
    distinct, position = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return np.empty(0, np.float32)
    shares = np.cumsum(np.bincount(position, weight)) / weight.sum()
    quantile = np.floor(count * np.append(0, shares) + 1e-9)
    is_common = np.diff(np.append(0, shares)) >= 1 / count
    starts = 1 + np.flatnonzero((np.diff(quantile) > 0)[:-1] | is_common[1:])
    # An edge may move by a fraction of a bin to become rounder.
    slack = np.searchsorted(shares, shares[starts - 1] - 0.4 / count)
    lows = distinct[np.minimum(slack, starts - 1)]
    return np.unique(
        np.array(list(map(_roundest, lows, distinct[starts], strict=True)), np.float32)
    )


def _roundest(low: np.float32, high: np.float32) -> float:
    """Return the number with the fewest digits that is above `low`, and at most `high`."""
    if low < 0 <= high:
        return 0.0
    top = int(np.floor(np.log10(max(abs(float(low)), abs(float(high))))))
    for digits in range(-top, 8 - top):
        for edge in (round(float(high), digits) - step * 10.0**-digits for step in (0, 1)):
            if low < np.float32(round(edge, digits)) <= high:
                return round(edge, digits)
    return float(high)


def step_signs(adverse: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return which way risk may move from each bin to the next: 1 up, -1 down, or 0 either way.

    It moves one way, unless the counts speak clearly for one turn, or for more.
    """
    from scipy.optimize import (
        isotonic_regression,
    )  # a night's report needs this module, but not that

    steps, rates = len(rows) - 1, adverse / rows

    def fit(part: slice, is_rising: bool) -> float:
        rate = isotonic_regression(rates[part], weights=rows[part], increasing=is_rising).x
        return _log_likelihood(adverse[part], rows[part], rate)

    shapes = []
    for first in 1, -1:
        shapes.append((fit(slice(None), first > 0), np.full(steps, first)))
        for turn in range(2, steps + 1):
            evidence = fit(slice(turn), first > 0) + fit(slice(turn, None), first < 0)
            signs = np.where(np.arange(steps) < turn - 1, first, -first)
            signs[turn - 1] = 0  # the turn is in either of these two bins
            shapes.append((evidence - EVIDENCE_OF_A_TURN / 2, signs))
    free = (
        _log_likelihood(adverse, rows, rates) - EVIDENCE_OF_A_TURN - EVIDENCE_PER_STEP * steps / 2
    )
    return max([*shapes, (free, np.zeros(steps))], key=lambda shape: shape[0])[1]


def _log_likelihood(adverse: np.ndarray, rows: np.ndarray, rate: np.ndarray) -> float:
    rate = rate.clip(1e-12, 1 - 1e-12)
    return float((xlogy(adverse, rate) + xlogy(rows - adverse, 1 - rate)).sum())


def merged(
    effects: np.ndarray, weight: np.ndarray, sizes: np.ndarray, most: int, cost: float
) -> np.ndarray:
    """Return the bin of each cell, so that runs of cells keep as much of their effects as they can.

    It minimises the weighted squared error plus a `cost` for each bin (Fisher, 1958). A bin must
    reach 1 in the sum of one of the rows of `sizes`.
    """

    def within(values: np.ndarray) -> np.ndarray:
        """Sum from each start to each end."""
        running = np.append(0, np.cumsum(values))
        return running - running[:, None]

    is_large = np.any([within(size) >= 1 - 1e-9 for size in sizes], axis=0)
    is_large[0, -1] = True
    explained = within(weight * effects) ** 2 / np.maximum(within(weight), 1e-12)
    gain = np.where(is_large, explained - cost, -np.inf)
    best, starts = [gain[0]], []  # with one bin, two bins and so on, up to each cell
    for _ in range(most - 1):
        totals = best[-1][:, None] + gain
        best.append(totals.max(axis=0))
        starts.append(totals.argmax(axis=0))
    cuts = [len(effects)]
    for start in reversed(starts[: np.argmax([totals[-1] for totals in best])]):
        cuts.insert(0, start[cuts[0]])
    return np.repeat(np.arange(len(cuts)), [end - start for start, end in pairwise([0, *cuts])])


def weight_of_evidence(counts: np.ndarray) -> np.ndarray:
    """Return `ln(share of goods / share of bads)` for each bin, or NaN if it lacks either."""
    goods, bads = (counts / counts.sum(axis=0)).T
    has_both = (goods > 0) & (bads > 0)
    return np.log(np.divide(goods, bads, out=np.full(len(counts), np.nan), where=has_both))


def information_value(counts: np.ndarray) -> float:
    """Return `Σ (share of goods - share of bads) * weight of evidence`."""
    goods, bads = (counts / counts.sum(axis=0)).T
    return float(np.nansum((goods - bads) * weight_of_evidence(counts)))
