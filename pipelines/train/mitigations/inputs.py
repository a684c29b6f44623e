"""Mitigations that change the rows before the task's own model is fitted on them."""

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
from .unmitigated import AIF360_SIDES, Unmitigated, aif360, as_dataset, of_both_sides

LFR_ROWS, FEWEST_LFR_STEPS = 3000, 5


def reweighing(unmitigated: Unmitigated) -> Learned:
    """Weights under which label and group are independent (Kamiran and Calders, 2012)."""
    found = aif360("algorithms.preprocessing").Reweighing(**AIF360_SIDES)
    found.fit(as_dataset(of_both_sides(unmitigated.problem.fit)))
    by_side_and_label = np.array(
        [[found.w_p_fav, found.w_p_unfav], [found.w_up_fav, found.w_up_unfav], [1, 1]]
    )
    weighed = _with_rows(
        unmitigated.problem,
        lambda m: replace(m, weight=m.weight * by_side_and_label[m.side, m.label]),
    )
    return replace(unmitigated.fit(weighed), is_calibrated=False)


def fair_representation(unmitigated: Unmitigated) -> Learned:
    """Rows as mixtures of prototypes (Zemel and others, 2013). The true labels are kept."""
    params, rows = (
        unmitigated.params,
        of_both_sides(unmitigated.problem.fit.in_proportion(LFR_ROWS)),
    )
    # aif360 takes each gradient by moving one number at a time.
    if params.maxfun < (needed := FEWEST_LFR_STEPS * params.k * rows.values.shape[1]):
        raise InputError(
            f"mitigation: lfr on {rows.values.shape[1]:,} columns needs params.maxfun of "
            f"{needed:,}, which is slow. Keep fewer with prepare.select or prepare.components."
        )
    library = aif360("algorithms.preprocessing.lfr").lfr_helpers
    weights, prototypes = _fit_lfr(
        library.LFR_optim_objective, rows, params, unmitigated.problem.seed
    )
    step = Prototypes(prototypes)
    base = unmitigated.fit(_with_rows(unmitigated.problem, lambda rows: _after(step, rows)))
    mixed = library.get_xhat_y_hat
    return replace(
        base,
        steps=(step,),
        library_margin=lambda x: base.library_margin(mixed(step.points, weights, x)[1]),
    )


def _fit_lfr(
    loss: Any, rows: Matrix, params: LfrParams, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise aif360's loss. Its own `LFR.fit` passes an option that SciPy 1.18 has dropped."""
    k, width = params.k, rows.values.shape[1]
    groups = [rows.take(rows.side == side) for side in (PROTECTED, REFERENCE)]
    features, favourable = [group.values for group in groups], [1 - group.label for group in groups]
    loss.steps = 0  # it counts its calls there
    found, *_ = fmin_l_bfgs_b(
        partial(loss, k=k, A_x=params.Ax, A_y=params.Ay, A_z=params.Az, verbose=0),
        np.random.RandomState(seed).uniform(size=k + k * width),
        args=(*features, *favourable),
        approx_grad=True,
        bounds=[(0, 1)] * k + [(None, None)] * (k * width),
        epsilon=1e-5,
        maxfun=params.maxfun,
        maxiter=5000,
    )
    return found[:k], found[k:].reshape(k, width)


def repaired(unmitigated: Unmitigated, fit: Callable[[Problem], Learned] | None = None) -> Learned:
    """Moves each side's numbers to one distribution, in order (Feldman and others, 2015)."""
    own = unmitigated.problem.fit.in_proportion(len(unmitigated.problem.fit))
    numbers = np.flatnonzero(~np.array(unmitigated.problem.is_categorical))
    sides = [own.values[own.side == side] for side in (REFERENCE, PROTECTED)]
    # Of two groups' quantiles, the paper's code takes the lower as their median.
    maps = [
        quantile_map(side, sides, numbers, np.minimum, unmitigated.params.repair_level)
        for side in sides
    ]

    def repair(rows: Matrix) -> Matrix:
        values = rows.values.astype(float)
        for side, step in enumerate(maps):
            values[rows.side == side] = step.apply(values[rows.side == side].T).T
        return replace(rows, values=values)

    base = (fit or unmitigated.fit)(_with_rows(unmitigated.problem, repair))
    return replace(base, sides=tuple(_behind(step, base) for step in maps))


def _behind(step: Step, base: Learned) -> Learned:
    chance = base.library_chance
    return replace(
        base,
        steps=(step,),
        library_margin=lambda values: base.library_margin(step.apply(values.T).T),
        library_chance=chance and (lambda values: chance(step.apply(values.T).T)),
    )


def _after(step: Step, rows: Matrix) -> Matrix:
    return replace(rows, values=step.apply(rows.values.T).T)


def _with_rows(problem: Problem, change: Callable[[Matrix], Matrix]) -> Problem:
    return replace(problem, fit=change(problem.fit), validation=change(problem.validation))
