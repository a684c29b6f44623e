"""Estimates each group's odds ratio of a favourable outcome, controlling for credit factors."""

import warnings
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM

from ...udfs.encoding import encode
from ..records.features import declared, learn_categories
from ..stats.dense import fill_and_one_hot
from ..stats.intervals import Estimate
from ..stats.significance import two_sided
from ..task import Task
from .sampled import Pair, pair_rows

# A larger standard error, in log-odds, means that the controls or the group separate the outcomes.
LARGEST_ERROR = 10


class Coefficient(NamedTuple):
    log_odds: float = np.nan
    standard_error: float = np.nan


def controlled_odds(
    task: Task, subject: str, version: int | None, sample: pd.DataFrame, pairs: Sequence[Pair]
) -> pa.Table:
    """Return the audit rows of one unpenalised logistic regression for each attribute.

    Every row of `sample` must have an outcome.
    """
    features = learn_categories(tuple(declared(task, name) for name in task.audit.controls), sample)
    values = encode(features, sample)
    controls = fill_and_one_hot(features, values).apply(values).T
    favourable = 1 - sample["flag" if subject == "model" else "label"].to_numpy(float)
    coefficients = []
    for _, attribute_pairs in groupby(pairs, lambda pair: pair.attribute):
        coefficients += _log_odds(list(attribute_pairs), controls, favourable, task.audit.min_rows)
    measured = [
        (pair, Estimate(*np.exp(Estimate.normal(coefficient.log_odds, coefficient.standard_error))))
        for pair, coefficient in zip(pairs, coefficients, strict=True)
    ]
    p_values = [two_sided(log_odds / error) for log_odds, error in coefficients]
    return pair_rows(task, subject, version, "controlled_odds_ratio", measured, p_values)


def _log_odds(
    pairs: list[Pair], controls: np.ndarray, favourable: np.ndarray, min_rows: int
) -> list[Coefficient]:
    """Return each group's coefficient, which is NaN where it cannot be estimated."""

    def is_usable(rows: np.ndarray) -> bool:
        return bool(rows.sum() >= min_rows and 0 < favourable[rows].mean() < 1)

    usable = [
        index
        for index, pair in enumerate(pairs)
        if is_usable(pair.in_group) and is_usable(pair.in_reference)
    ]
    coefficients = [Coefficient()] * len(pairs)
    if not usable:
        return coefficients
    indicators = np.column_stack([pairs[index].in_group for index in usable])
    rows = pairs[0].in_reference | indicators.any(axis=1)
    design = np.column_stack([indicators[rows], _basis(controls[rows])])
    if np.linalg.matrix_rank(design) < design.shape[1]:  # the controls determine the group
        return coefficients
    with warnings.catch_warnings(action="ignore"):  # of separation, which the errors show
        fitted = GLM(favourable[rows], design, Binomial()).fit(maxiter=50)
    for index, value, error in zip(usable, fitted.params, fitted.bse, strict=False):
        if error < LARGEST_ERROR:
            coefficients[index] = Coefficient(value, error)
    return coefficients


def _basis(controls: np.ndarray) -> np.ndarray:
    """Return independent columns that span a constant and the possibly collinear controls."""
    scaled = (controls - controls.mean(axis=0)) / np.maximum(controls.std(axis=0), 1e-300)
    vectors, singular_values, _ = np.linalg.svd(
        np.column_stack([np.ones(len(scaled)), scaled]), full_matrices=False
    )
    return vectors[:, singular_values > 1e-7 * singular_values[0]] * np.sqrt(len(scaled))
