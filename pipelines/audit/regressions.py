"""Regresses outcomes on the controls and each attribute's groups, over all rows of each segment."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...udfs.encoding import category_key
from ...udfs.expressions.tree import Call
from ...udfs.regression import Design, Levels, Number, Pass, Sums, describe, sum_pass
from ..engine.scan import Scan
from ..records.features import MOST_CATEGORIES
from ..task import Task
from .sums import UNKNOWN, is_unknown, segment_sql

SEGMENT = "_segment"
MOST_SUMS, MOST_SUMS_IN_ALL = 5_000_000, 25_000_000  # that a task, and a whole pass, may return
MOST_PASSES, SETTLED = 25, 1e-4  # the second is a step's size, in standard errors
# A larger standard error, in log-odds, means that the controls or the group separate the outcomes.
LARGEST_ERROR = 10


class Fit(NamedTuple):
    """One attribute's regressions, by outcome, segment and group. The reference is group 0."""

    coefficients: np.ndarray  # of all terms
    gap: np.ndarray  # each group's coefficient, which is NaN where it cannot be told
    error: np.ndarray
    rows: np.ndarray


@dataclass(frozen=True)
class Regressions:
    rows: Scan
    design: Design
    segments: list[str]
    groups: dict[str, list[str]]  # of each attribute

    @property
    def is_too_large(self) -> bool:
        return self._sums_per_task > MOST_SUMS

    def logistic(self) -> list[Fit]:
        """Take Newton's steps until no group's coefficient moves. The errors are Wald's.

        A regression in which none has moved for two steps is left out of later passes.
        """
        coefficients, fits = self._zeros(), {}
        still_steps = [np.zeros(beta.shape[:2], int) for beta in coefficients]
        for _ in range(MOST_PASSES):
            is_needed = [steps < 2 for steps in still_steps]
            for at, sums in enumerate(self._sums(coefficients, is_needed)):
                fit, has_moved = self._newton_step(coefficients[at], sums)
                fits[at] = _where(is_needed[at], fit, fits.get(at, fit))
                coefficients[at] = fit.coefficients
                still_steps[at] = np.where(has_moved, 0, still_steps[at] + 1)
            if all(steps.all() for steps in still_steps):
                break
        return list(fits.values())

    def least_squares(self) -> list[Fit]:
        """The errors are robust, as statsmodels' HC1."""
        zeros = self._zeros()
        everywhere = [np.ones(beta.shape[:2], bool) for beta in zeros]
        first = self._sums(zeros, everywhere)
        inverses = [self._inverse(sums) for sums in first]
        coefficients = [
            np.matvec(i, sums.gradient) for (i, _), sums in zip(inverses, first, strict=True)
        ]
        robust, fits = self._sums(coefficients, everywhere, is_robust=True), []
        for beta, (inverse, is_known), sums, spread in zip(
            coefficients, inverses, first, robust, strict=True
        ):
            rows = sums.totals[..., 0].sum(axis=-1)
            free = rows - np.einsum("...ij,...ji", inverse, _whole(sums.curvature)).round()
            correction = rows / np.where(free > 0, free, np.nan)
            covariance = inverse @ _whole(spread.curvature) @ inverse * correction[..., None, None]
            fits.append(self._fit(beta, covariance, is_known, sums))
        return fits

    @property
    def _of_groups(self) -> tuple:
        return ..., slice(self.design.first_group, None)

    @property
    def _sums_per_task(self) -> int:
        shapes = map(self.design.shape, self.design.attributes)
        return sum(outcomes * segments * terms**2 for outcomes, segments, terms in shapes)

    @cached_property
    def _numbered_rows(self) -> Scan:
        """Labels, conditions and the numbers of categories are worked out once for all passes."""
        design = self.design
        numbered = {
            levels.numbered: Call(levels.as_column, (self.rows[levels.column],), pa.int32())
            for levels in (*design.categories, *design.attributes, design.segments)
        }
        columns = [*design.outcomes, *(number.column for number in design.numbers), *numbered]
        return self.rows.with_columns(numbered).persisted(columns)

    def _newton_step(self, before: np.ndarray, sums: Sums) -> tuple[Fit, np.ndarray]:
        """Also tell, by outcome and segment, whether a group's coefficient has moved."""
        inverse, is_known = self._inverse(sums)
        fit = self._fit(before + np.matvec(inverse, sums.gradient), inverse, is_known, sums)
        is_mixed = (sums.totals[..., 1] > 0) & (sums.totals[..., 1] < fit.rows)
        is_told = is_mixed & is_mixed[..., :1] & (fit.error < LARGEST_ERROR)
        is_moving = is_told & (np.abs(fit.gap - before[self._of_groups]) > SETTLED * fit.error)
        gap = np.where(is_told & ~is_moving, fit.gap, np.nan)
        return fit._replace(gap=gap), np.any(is_moving, axis=-1)

    def _zeros(self) -> list[np.ndarray]:
        return [np.zeros(self.design.shape(attribute)) for attribute in self.design.attributes]

    def _sums(
        self,
        coefficients: Sequence[np.ndarray],
        is_needed: Sequence[np.ndarray],
        is_robust: bool = False,
    ) -> list[Sums]:
        rows, work = self._numbered_rows, Pass(self.design, coefficients, is_needed, is_robust)
        most_tasks = max(MOST_SUMS_IN_ALL // self._sums_per_task, 1)
        parts = [sum_pass(work, iter(())), *rows.map(sum_pass, rows.types, work, most_tasks)]
        by_attribute = (zip(*of_splits, strict=True) for of_splits in zip(*parts, strict=True))
        return [Sums(*(reduce(np.add, arrays) for arrays in sums)) for sums in by_attribute]

    def _inverse(self, sums: Sums) -> tuple[np.ndarray, np.ndarray]:
        """Invert as far as the terms are independent, and tell which coefficients that fixes."""
        matrix, reference = _whole(sums.curvature), self.design.first_group
        sizes = np.sqrt(np.diagonal(matrix, axis1=-2, axis2=-1))
        scale = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 0)
        scale[..., reference] = 0  # it has no term
        scales = scale[..., :, None] * scale[..., None, :]
        inverse = np.linalg.pinv(matrix * scales, 1e-11, hermitian=True) * scales
        return inverse, np.abs(np.einsum("...ij,...ji->...i", inverse, matrix) - 1) < 1e-4

    def _fit(
        self, coefficients: np.ndarray, covariance: np.ndarray, is_known: np.ndarray, sums: Sums
    ) -> Fit:
        gap = np.where(is_known, coefficients, np.nan)[self._of_groups]
        variance = np.diagonal(covariance, axis1=-2, axis2=-1)[self._of_groups]
        return Fit(coefficients, gap, np.sqrt(variance.clip(0)), sums.totals[..., 0])


def _where(is_new: np.ndarray, new: Fit, old: Fit) -> Fit:
    return Fit(*(np.where(is_new[..., None], *pair) for pair in zip(new, old, strict=True)))


def _whole(upper: np.ndarray) -> np.ndarray:
    return upper + np.triu(upper, 1).swapaxes(-1, -2)


def plan_regressions(
    rows: Scan,
    task: Task,
    outcomes: Mapping[str, str],
    controls: Sequence[str],
    by: Sequence[str],
    references: Mapping[str, str | None],
    is_logistic: bool,
) -> Regressions:
    """`outcomes` are SQL. An attribute with no reference gets its largest group."""
    rows = rows.with_columns({**outcomes, SEGMENT: segment_sql(by)})
    categories = [n for n in controls if task.stored_columns[n].type in ("category", "code")]
    numbers = [name for name in controls if name not in categories]
    counted = list(dict.fromkeys([*categories, *map(task.group_column, references), SEGMENT]))
    parts = rows.map(describe, [*counted, *numbers], (counted, numbers))
    names = {name: _commonest(sum((p.values[name] for p in parts), Counter())) for name in counted}
    serial = itertools.count()

    def levels(column: str, listed: Sequence[str], otherwise: int) -> Levels:
        positions = {category_key(name): at for at, name in enumerate(listed)}
        return Levels(column, positions, otherwise, f"_level_{next(serial)}")

    def number(name: str) -> Number:
        count, total, squares = sum((part.moments[name] for part in parts), np.array([1e-9, 0, 0]))
        mean = total / count
        return Number(name, mean, np.sqrt(max(squares / count - mean**2, 0)) or 1)

    groups, attributes = {}, []
    for attribute, reference in references.items():
        present = names[task.group_column(attribute)]
        first = reference or next((n for n in present if not is_unknown(n)), UNKNOWN)
        listed = {category_key(name): name for name in (first, UNKNOWN, *present)}
        groups[attribute] = list(listed.values())
        attributes.append(
            levels(task.group_column(attribute), groups[attribute], list(listed).index(UNKNOWN))
        )
    kept = {name: names[name][:MOST_CATEGORIES] for name in categories}
    design = Design(
        list(map(number, numbers)),
        [levels(name, listed, len(listed)) for name, listed in kept.items()],
        levels(SEGMENT, names[SEGMENT], max(len(names[SEGMENT]) - 1, 0)),
        attributes,
        list(outcomes),
        is_logistic,
    )
    return Regressions(rows, design, names[SEGMENT], groups)


def _commonest(counts: Counter[str | None]) -> list[str]:
    """List the categories, the largest first, each in its commonest spelling."""
    spelled: dict[str, str] = {}
    for name, _ in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0] or "")):
        if name is not None:
            spelled.setdefault(category_key(name), name)
    return list(spelled.values())
