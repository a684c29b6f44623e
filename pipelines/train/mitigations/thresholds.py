"""Mitigations that keep the model, and give each side its own way from probability to flag.

They learn from held-out rows. A record of neither side keeps the unmitigated decision.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from ....udfs.decisions import Cutoff, RandomThresholds
from ....udfs.scorer import PROTECTED, REFERENCE
from ...errors import InputError
from ...stats.matrix import Matrix
from ..methods.method import Learned
from .unmitigated import AIF360_SIDES, Unmitigated, aif360, as_dataset, of_both_sides

ALWAYS, NEVER = -1.0, 2.0  # as thresholds
MOST_ROWS = 100_000
AIF360_METRICS = {
    "demographic_parity": "Statistical parity difference",
    "equalized_odds": "Average odds difference",
    "equal_opportunity": "Equal opportunity difference",
}


class Given(BaseEstimator):
    """A fitted model whose one input is its output."""

    def fit(self, *_: Any) -> None: ...

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def predict(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(values)[:, 0]


def equalized_odds(unmitigated: Unmitigated) -> Learned:
    """Both error rates made equal, by drawing between thresholds (Hardt and others, 2016)."""
    from fairlearn.postprocessing import ThresholdOptimizer

    # Its errors all cost alike, so the labels are mixed to suit the task's threshold.
    rows = of_both_sides(_scored(unmitigated).in_proportion(MOST_ROWS, unmitigated.miss_odds))
    found: Any = ThresholdOptimizer(
        estimator=Given(), constraints="equalized_odds", prefit=True, predict_method="predict"
    ).fit(rows.values, rows.label, sensitive_features=rows.side)

    def blend(side: int) -> RandomThresholds:
        own = found.interpolated_thresholder_.interpolation_dict[side]
        above = np.nextafter([own.operation0.threshold, own.operation1.threshold], np.inf)
        heeded = (1 - own.p_ignore) * np.array([own.p0, own.p1])
        return RandomThresholds(
            np.append(above, ALWAYS), np.append(heeded, own.p_ignore * own.prediction_constant)
        )

    def chance(side: int, probability: np.ndarray) -> np.ndarray:
        sides = np.full(len(probability), side)
        return found._pmf_predict(probability[:, None], sensitive_features=sides)[:, 1]

    return replace(_sided(unmitigated, [blend(REFERENCE), blend(PROTECTED)], chance), is_drawn=True)


def calibrated_equalized_odds(unmitigated: Unmitigated) -> Learned:
    """Some of the better-served side get their base rate as a score (Pleiss and others, 2017)."""
    rows, threshold = of_both_sides(_scored(unmitigated)), unmitigated.cutoff.threshold
    library = aif360("algorithms.postprocessing")
    found = library.CalibratedEqOddsPostprocessing(
        **AIF360_SIDES, **unmitigated.params.model_dump()
    )
    found.fit(as_dataset(rows), as_dataset(rows, rows.values[:, 0]))

    def blend(mixed: float, favourable_rate: float) -> RandomThresholds:
        share, instead = np.clip(mixed, 0, 1), ALWAYS if 1 - favourable_rate >= threshold else NEVER
        return RandomThresholds(np.array([threshold, instead]), np.array([1 - share, share]))

    blends = (
        blend(found.priv_mix_rate, found.base_rate_priv),
        blend(found.unpriv_mix_rate, found.base_rate_unpriv),
    )
    return replace(_sided(unmitigated, blends), is_drawn=True)


def reject_option(unmitigated: Unmitigated) -> Learned:
    """Near the threshold, the side that is flagged more is passed (Kamiran and others, 2012)."""
    rows, threshold = (
        of_both_sides(_scored(unmitigated).at_most(MOST_ROWS)),
        unmitigated.cutoff.threshold,
    )
    flagged, everyone = (
        np.bincount(rows.side, rows.stands_for * counted)
        for counted in (rows.values[:, 0] >= threshold, 1)
    )
    worse_off, bound = int(np.argmax(flagged / everyone)), unmitigated.params.difference_bound
    found = aif360("algorithms.postprocessing").RejectOptionClassification(
        [{"side": worse_off}],
        [{"side": 1 - worse_off}],
        low_class_thresh=1 - threshold,
        high_class_thresh=1,
        num_class_thresh=1,
        num_ROC_margin=100,
        metric_name=AIF360_METRICS[unmitigated.params.constraint],
        metric_ub=bound,
        metric_lb=-bound,
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Unable to sati")  # it would go on with its worst band
        try:
            found.fit(as_dataset(rows), as_dataset(rows, rows.values[:, 0]))
        except UserWarning:
            raise InputError(
                f"mitigation: no band brings the groups within {bound} of each other. "
                "Raise mitigation.params.difference_bound."
            ) from None

    def chance(side: int, probability: np.ndarray) -> np.ndarray:
        others = Matrix.of(probability, np.arange(len(probability)) % 2)
        others = replace(others, side=np.full(len(probability), side))
        return 1 - found.predict(as_dataset(others, probability)).labels[:, 0]

    shifts = (found.ROC_margin * (1 if side == worse_off else -1) for side in (0, 1))
    return _sided(unmitigated, [Cutoff(float(threshold + shift)) for shift in shifts], chance)


def _scored(unmitigated: Unmitigated) -> Matrix:
    """The held-out rows, with their probability as their one value."""
    return replace(
        unmitigated.held.rows,
        values=unmitigated.calibration.probability(unmitigated.held.margin)[:, None],
    )


def _sided(
    unmitigated: Unmitigated,
    cutoffs: Sequence[Cutoff | RandomThresholds],
    chance: Callable[[int, np.ndarray], np.ndarray] | None = None,
) -> Learned:
    def library_chance(side: int, values: np.ndarray) -> np.ndarray:
        assert chance
        return chance(
            side, unmitigated.calibration.probability(unmitigated.learned.model.margin(values.T))
        )

    sides = (
        replace(
            unmitigated.learned,
            cutoff=cutoff,
            library_chance=chance and partial(library_chance, side),
        )
        for side, cutoff in enumerate(cutoffs)
    )
    return replace(unmitigated.learned, cutoff=unmitigated.cutoff, sides=tuple(sides))
