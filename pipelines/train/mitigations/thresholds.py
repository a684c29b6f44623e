"""Post-processing mitigations, which keep the model and give each group a decision rule.

They learn from held-out rows. A record of neither group keeps the unmitigated decision.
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
from .unmitigated import AIF360_GROUPS, Unmitigated, aif360, as_dataset, compared_rows

ALWAYS, NEVER = -1.0, 2.0  # as thresholds
MOST_ROWS = 100_000
AIF360_METRICS = {
    "demographic_parity": "Statistical parity difference",
    "equalized_odds": "Average odds difference",
    "equal_opportunity": "Equal opportunity difference",
}


class Passthrough(BaseEstimator):
    """A fitted estimator that predicts its only input column."""

    def fit(self, *_: Any) -> None: ...

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def predict(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(values)[:, 0]


def equalized_odds(unmitigated: Unmitigated) -> Learned:
    """Equalise both error rates by randomising between thresholds (Hardt and others, 2016)."""
    from fairlearn.postprocessing import ThresholdOptimizer

    # fairlearn weighs all errors alike, so the labels are resampled to suit the task's threshold.
    rows = compared_rows(_scored(unmitigated).in_proportion(MOST_ROWS, unmitigated.miss_odds))
    optimizer: Any = ThresholdOptimizer(
        estimator=Passthrough(), constraints="equalized_odds", prefit=True, predict_method="predict"
    ).fit(rows.values, rows.label, sensitive_features=rows.group)

    def rule_for(group: int) -> RandomThresholds:
        rule = optimizer.interpolated_thresholder_.interpolation_dict[group]
        thresholds = np.nextafter([rule.operation0.threshold, rule.operation1.threshold], np.inf)
        chances = (1 - rule.p_ignore) * np.array([rule.p0, rule.p1])
        return RandomThresholds(
            np.append(thresholds, ALWAYS),
            np.append(chances, rule.p_ignore * rule.prediction_constant),
        )

    def chance(group: int, probability: np.ndarray) -> np.ndarray:
        groups = np.full(len(probability), group)
        return optimizer._pmf_predict(probability[:, None], sensitive_features=groups)[:, 1]

    rules = [rule_for(REFERENCE), rule_for(PROTECTED)]
    return replace(_with_group_cutoffs(unmitigated, rules, chance), is_randomised=True)


def calibrated_equalized_odds(unmitigated: Unmitigated) -> Learned:
    """Give some of the better-served group its base rate as a score (Pleiss and others, 2017)."""
    rows, threshold = compared_rows(_scored(unmitigated)), unmitigated.cutoff.threshold
    library = aif360("algorithms.postprocessing")
    postprocessor = library.CalibratedEqOddsPostprocessing(
        **AIF360_GROUPS, **unmitigated.params.model_dump()
    )
    postprocessor.fit(as_dataset(rows), as_dataset(rows, rows.values[:, 0]))

    def rule_for(mix_rate: float, favourable_rate: float) -> RandomThresholds:
        share = np.clip(mix_rate, 0, 1)
        at_base_rate = ALWAYS if 1 - favourable_rate >= threshold else NEVER
        return RandomThresholds(np.array([threshold, at_base_rate]), np.array([1 - share, share]))

    rules = (
        rule_for(postprocessor.priv_mix_rate, postprocessor.base_rate_priv),
        rule_for(postprocessor.unpriv_mix_rate, postprocessor.base_rate_unpriv),
    )
    return replace(_with_group_cutoffs(unmitigated, rules), is_randomised=True)


def reject_option(unmitigated: Unmitigated) -> Learned:
    """Favour the more flagged group in a band around the threshold (Kamiran and others, 2012)."""
    rows = compared_rows(_scored(unmitigated).at_most(MOST_ROWS))
    threshold = unmitigated.cutoff.threshold
    flagged = np.bincount(rows.group, rows.sampling_weight * (rows.values[:, 0] >= threshold))
    everyone = np.bincount(rows.group, rows.sampling_weight)
    worse_off, bound = int(np.argmax(flagged / everyone)), unmitigated.params.difference_bound
    classifier = aif360("algorithms.postprocessing").RejectOptionClassification(
        [{"group": worse_off}],
        [{"group": 1 - worse_off}],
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
            classifier.fit(as_dataset(rows), as_dataset(rows, rows.values[:, 0]))
        except UserWarning:
            raise InputError(
                f"mitigation: no band brings the groups within {bound} of each other. "
                "Raise mitigation.params.difference_bound."
            ) from None

    def chance(group: int, probability: np.ndarray) -> np.ndarray:
        queried = Matrix.of(probability, np.arange(len(probability)) % 2)
        queried = replace(queried, group=np.full(len(probability), group))
        return 1 - classifier.predict(as_dataset(queried, probability)).labels[:, 0]

    shifts = (classifier.ROC_margin * (1 if group == worse_off else -1) for group in (0, 1))
    return _with_group_cutoffs(
        unmitigated, [Cutoff(float(threshold + shift)) for shift in shifts], chance
    )


def _scored(unmitigated: Unmitigated) -> Matrix:
    """Return the held-out rows, with the probability as their only column."""
    return replace(
        unmitigated.held.rows,
        values=unmitigated.calibration.probability(unmitigated.held.margin)[:, None],
    )


def _with_group_cutoffs(
    unmitigated: Unmitigated,
    cutoffs: Sequence[Cutoff | RandomThresholds],
    chance: Callable[[int, np.ndarray], np.ndarray] | None = None,
) -> Learned:
    """Return the unmitigated model with a cutoff for each group.

    `chance` gives the library's chance of a flag from a group and its probabilities.
    """
    learned = unmitigated.learned

    def library_chance(group: int, values: np.ndarray) -> np.ndarray:
        assert chance
        return chance(group, unmitigated.calibration.probability(learned.model.margin(values.T)))

    by_group = []
    for group, cutoff in enumerate(cutoffs):
        group_chance = partial(library_chance, group) if chance else None
        by_group.append(replace(learned, cutoff=cutoff, library_chance=group_chance))
    return replace(learned, cutoff=unmitigated.cutoff, by_group=tuple(by_group))
