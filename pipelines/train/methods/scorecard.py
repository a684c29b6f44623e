"""Fits a scorecard: on fine bins, which are then merged into a few, and on those again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from ....udfs.encoding import Feature
from ....udfs.models.scorecard import Characteristic, Scorecard
from ...stats.additive import Additive, Term, fit_additive
from ...stats.matrix import Matrix
from ...task.model_params import ScorecardParams
from ..calibration import calibrate, undo_sampling
from .method import HeldOut, Learned, Problem, held_out_masks
from .scorecard_bins import Binned, coarse_bins, fine_bins

# The prior variances, in log-odds, of a category's effect and of a missing value's or special
# code's. That of a step between two intervals grows with the root of the share of rows it spans.
OF_A_CATEGORY, OF_NO_NUMBER, OF_A_STEP = 0.15, 0.5, 0.06


def fit(problem: Problem, params: ScorecardParams) -> Learned:
    """Like XGBoost, it is fitted on all training rows once folds of them have been held out."""
    if problem.is_rebalanced:
        return _fitted(problem.features, params, problem.fit)
    rows = problem.validation + problem.fit
    margin = np.full(len(rows), np.nan)
    for is_held in held_out_masks(problem):
        fold = _fitted(problem.features, params, rows.take(~is_held))
        margin[is_held] = fold.margin(rows.take(is_held))
    held = HeldOut(rows.take(~np.isnan(margin)), margin[~np.isnan(margin)])
    return _calibrated(replace(_fitted(problem.features, params, rows), out_of_fold=held), problem)


def _calibrated(learned: Learned, problem: Problem) -> Learned:
    """Put any calibration into the effects, so that a reason's contribution is in log-odds."""
    card, held, curve = learned.model, learned.held_out(problem), calibrate(learned, problem)
    assert isinstance(card, Scorecard)
    curve = replace(curve, offset=curve.offset - undo_sampling(problem.rates).offset)
    parts = (replace(part, effects=curve.slope * part.effects) for part in card.characteristics)
    return replace(
        learned,
        model=Scorecard(curve.slope * card.base + curve.offset, tuple(parts)),
        library_margin=lambda values: curve.log_odds(learned.library_margin(values)),
        out_of_fold=replace(held, margin=curve.log_odds(held.margin)),
    )


def _fitted(features: Sequence[Feature], params: ScorecardParams, rows: Matrix) -> Learned:
    fine = _strongest(list(fine_bins(features, params, rows)), rows, params.max_features)
    first = _regression(fine, rows)
    curvature = rows.weight * expit(first.margin) * expit(-first.margin)
    coarse = [
        coarse_bins(binned, effects, rows, curvature, params)
        for binned, effects in zip(fine, first.effects, strict=True)
    ]
    final = _regression(coarse, rows)
    base, characteristics, terms = final.base, [], list(zip(coarse, final.effects, strict=True))
    for binned, effects in terms:
        counts = binned.counts(rows, rows.sampling_weight)
        mean = float(np.average(effects, weights=counts.sum(axis=1)))
        is_unseen = ~counts.any(axis=1)
        if binned.signs is not None:
            is_unseen[: binned.cells.values] = False  # an interval follows its neighbours
        effects[is_unseen] = mean
        base += mean
        if binned.is_by_hand or np.ptp(effects) > 1e-9:
            characteristics.append(_characteristic(binned, effects - mean, counts))

    def margin(values: np.ndarray) -> np.ndarray:
        return final.base + np.sum([effects[binned.bin(values)] for binned, effects in terms], 0)

    return Learned(Scorecard(base, tuple(characteristics)), margin, is_calibrated=True)


def _characteristic(binned: Binned, effects: np.ndarray, counts: np.ndarray) -> Characteristic:
    """Join the neighbouring intervals that the shape has held level."""
    cells = binned.cells
    if cells.edges is None or binned.is_by_hand:
        return Characteristic(cells, binned.bins, effects, counts)
    is_step = np.abs(np.diff(effects[: cells.values])) > 1e-9
    others = np.ones(cells.count - cells.values, bool)  # missing values and special codes
    starts = np.flatnonzero([True, *is_step, *others])
    cells = replace(cells, edges=cells.edges[is_step], values=int(is_step.sum()) + 1)
    totals = np.add.reduceat(counts, starts)
    return Characteristic(cells, np.arange(cells.count), effects[starts], totals)


def _strongest(features: list[Binned], rows: Matrix, most: int) -> list[Binned]:
    """Rank them by Pearson's chi-squared, less what chance would give so many bins."""

    def evidence(binned: Binned) -> float:
        counts = binned.counts(rows, rows.weight)
        counts = counts[counts.any(axis=1)]
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        return float(((counts - expected) ** 2 / expected).sum() - 2 * len(counts))

    strength = np.array([np.inf if f.is_by_hand else evidence(f) for f in features])
    return [features[at] for at in np.sort(np.argsort(-strength, kind="stable")[:most])]


def _regression(features: Sequence[Binned], rows: Matrix) -> Additive:
    return fit_additive([_term(binned, rows) for binned in features], rows.label, rows.weight)


def _term(binned: Binned, rows: Matrix) -> Term:
    """A number's parameters are the steps between its intervals, whose signs give its shape."""
    counts, bin = binned.counts(rows, rows.weight), binned.bin(rows.values)
    size, intervals = len(counts), binned.cells.values
    if binned.signs is None:
        return Term(bin, np.eye(size), np.full(size, OF_A_CATEGORY), np.zeros(size))
    shares = (counts / counts.sum(axis=0)).mean(axis=1)[:intervals] + 1e-9
    steps = np.zeros((size, intervals - 1))
    steps[:intervals] = np.tri(intervals, intervals - 1, -1)
    steps[:intervals] -= shares @ steps[:intervals] / shares.sum()
    others = size - intervals
    return Term(
        bin,
        np.hstack([steps, np.eye(size)[:, intervals:]]),
        np.append(OF_A_STEP * np.sqrt((shares[1:] + shares[:-1]) / 2), [OF_NO_NUMBER] * others),
        np.append(binned.signs, np.zeros(others)),
    )
