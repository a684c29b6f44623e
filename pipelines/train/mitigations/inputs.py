"""Pre-processing mitigations, which change the rows before the task's model is fitted."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import fmin_l_bfgs_b

from ....udfs.scorer import PROTECTED, REFERENCE
from ....udfs.steps import Prototypes, Step
from ...errors import InputError
from ...stats.matrix import Matrix
from ...stats.quantiles import quantile_map
from ...task.mitigation_params import LfrParams
from ..methods.method import Learned, Problem
from .unmitigated import AIF360_GROUPS, Unmitigated, aif360, as_dataset, compared_rows

LFR_ROWS, FEWEST_LFR_STEPS = 3000, 5


def reweighing(unmitigated: Unmitigated) -> Learned:
    """Fit with weights that make label and group independent (Kamiran and Calders, 2012).

    A row's weight is `P(group) P(label) / P(group, label)`.
    """
    reweigher = aif360("algorithms.preprocessing").Reweighing(**AIF360_GROUPS)
    reweigher.fit(as_dataset(compared_rows(unmitigated.problem.fit)))
    by_group_and_label = np.array(
        [
            [reweigher.w_p_fav, reweigher.w_p_unfav],
            [reweigher.w_up_fav, reweigher.w_up_unfav],
            [1, 1],
        ]
    )

    def reweigh(rows: Matrix) -> Matrix:
        return replace(rows, weight=rows.weight * by_group_and_label[rows.group, rows.label])

    learned = unmitigated.fit(_with_rows(unmitigated.problem, reweigh))
    return replace(learned, is_calibrated=False)


def fair_representation(unmitigated: Unmitigated) -> Learned:
    """Fit on rows recast as mixtures of prototypes (Zemel and others, 2013), with true labels."""
    params = unmitigated.params
    rows = compared_rows(unmitigated.problem.fit.in_proportion(LFR_ROWS))
    # Gradients are by finite differences, so each step evaluates the loss once per parameter.
    needed = FEWEST_LFR_STEPS * params.k * rows.values.shape[1]
    if params.maxfun < needed:
        raise InputError(
            f"mitigation: lfr on {rows.values.shape[1]:,} columns needs params.maxfun of "
            f"{needed:,}, which is slow. Keep fewer with prepare.select or prepare.components."
        )
    library = aif360("algorithms.preprocessing.lfr").lfr_helpers
    weights, prototypes = _fit_lfr(
        library.LFR_optim_objective, rows, params, unmitigated.problem.seed
    )
    step = Prototypes(prototypes)
    base = unmitigated.fit(_with_rows(unmitigated.problem, lambda rows: _transformed(step, rows)))
    reconstruct = library.get_xhat_y_hat
    return replace(
        base,
        steps=(step,),
        library_margin=lambda values: base.library_margin(
            reconstruct(step.points, weights, values)[1]
        ),
    )


def _fit_lfr(
    loss: Any, rows: Matrix, params: LfrParams, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise aif360's loss. Its own `LFR.fit` passes an option that SciPy 1.18 has dropped."""
    k, width = params.k, rows.values.shape[1]
    groups = [rows.take(rows.group == code) for code in (PROTECTED, REFERENCE)]
    features, favourable = [group.values for group in groups], [1 - group.label for group in groups]
    loss.steps = 0  # it counts its calls there
    solution, *_ = fmin_l_bfgs_b(
        partial(loss, k=k, A_x=params.Ax, A_y=params.Ay, A_z=params.Az, verbose=0),
        np.random.RandomState(seed).uniform(size=k + k * width),
        args=(*features, *favourable),
        approx_grad=True,
        bounds=[(0, 1)] * k + [(None, None)] * (k * width),
        epsilon=1e-5,
        maxfun=params.maxfun,
        maxiter=5000,
    )
    return solution[:k], solution[k:].reshape(k, width)


def repaired(unmitigated: Unmitigated, fit: Callable[[Problem], Learned] | None = None) -> Learned:
    """Fit on numbers mapped to one distribution for both groups (Feldman and others, 2015).

    The map keeps the order within each group.
    """
    sample = unmitigated.problem.fit.in_proportion(len(unmitigated.problem.fit))
    numbers = np.flatnonzero(~np.array(unmitigated.problem.is_categorical))
    groups = [sample.values[sample.group == group] for group in (REFERENCE, PROTECTED)]
    # Of two groups' quantiles, the paper's code takes the lower as their median.
    maps = [
        quantile_map(values, groups, numbers, np.minimum, unmitigated.params.repair_level)
        for values in groups
    ]

    def repair(rows: Matrix) -> Matrix:
        values = rows.values.astype(float)
        for group, step in enumerate(maps):
            values[rows.group == group] = step.apply(values[rows.group == group].T).T
        return replace(rows, values=values)

    base = (fit or unmitigated.fit)(_with_rows(unmitigated.problem, repair))
    return replace(base, by_group=tuple(_preceded_by(step, base) for step in maps))


def _preceded_by(step: Step, base: Learned) -> Learned:
    """Return the model with a step applied to its input."""

    def on_transformed(predict: Callable) -> Callable:
        return lambda values: predict(step.apply(values.T).T)

    return replace(
        base,
        steps=(step,),
        library_margin=on_transformed(base.library_margin),
        library_chance=on_transformed(base.library_chance) if base.library_chance else None,
    )


def _transformed(step: Step, rows: Matrix) -> Matrix:
    return replace(rows, values=step.apply(rows.values.T).T)


def _with_rows(problem: Problem, change: Callable[[Matrix], Matrix]) -> Problem:
    return replace(problem, fit=change(problem.fit), validation=change(problem.validation))
