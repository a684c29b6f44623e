"""The odds of a favourable outcome against the reference's, with credit factors held equal."""

import warnings
from collections.abc import Sequence
from itertools import groupby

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

# A wider interval, in log-odds, means that the controls or the group decide the outcome outright.
LARGEST_ERROR = 10


def controlled_odds(
    task: Task, subject: str, version: int | None, sample: pd.DataFrame, pairs: Sequence[Pair]
) -> pa.Table:
    """One unpenalised logistic regression for each attribute, on rows that have an outcome."""
    features = learn_categories(tuple(declared(task, name) for name in task.audit.controls), sample)
    values = encode(features, sample)
    controls = fill_and_one_hot(features, values).apply(values).T
    favourable = 1 - sample["flag" if subject == "model" else "label"].to_numpy(float)
    found = []
    for _, of_attribute in groupby(pairs, lambda pair: pair.attribute):
        found += _log_odds(list(of_attribute), controls, favourable, task.audit.min_rows)
    measured = [
        (pair, Estimate(*np.exp(Estimate.normal(*own))))
        for pair, own in zip(pairs, found, strict=True)
    ]
    p_values = [two_sided(value / error) for value, error in found]
    return pair_rows(task, subject, version, "controlled_odds_ratio", measured, p_values)


def _log_odds(
    pairs: list[Pair], controls: np.ndarray, favourable: np.ndarray, fewest: int
) -> list[tuple[float, float]]:
    """Each group's coefficient and its standard error. One too small to have any is left out."""

    def is_usable(rows: np.ndarray) -> bool:
        return bool(rows.sum() >= fewest and 0 < favourable[rows].mean() < 1)

    usable = [at for at, pair in enumerate(pairs) if is_usable(pair.own) and is_usable(pair.other)]
    found = [(np.nan, np.nan)] * len(pairs)
    if not usable:
        return found
    indicators = np.column_stack([pairs[at].own for at in usable])
    rows = pairs[0].other | indicators.any(axis=1)
    design = np.column_stack([indicators[rows], _basis(controls[rows])])
    if np.linalg.matrix_rank(design) < design.shape[1]:  # the controls tell the group
        return found
    with warnings.catch_warnings(action="ignore"):  # of separation, which the errors show
        fitted = GLM(favourable[rows], design, Binomial()).fit(maxiter=50)
    for at, value, error in zip(usable, fitted.params, fitted.bse, strict=False):
        found[at] = (value, error) if error < LARGEST_ERROR else found[at]
    return found


def _basis(controls: np.ndarray) -> np.ndarray:
    """Independent columns that span a constant and the controls, which may repeat each other."""
    scaled = (controls - controls.mean(axis=0)) / np.maximum(controls.std(axis=0), 1e-300)
    vectors, sizes, _ = np.linalg.svd(
        np.column_stack([np.ones(len(scaled)), scaled]), full_matrices=False
    )
    return vectors[:, sizes > 1e-7 * sizes[0]] * np.sqrt(len(scaled))
