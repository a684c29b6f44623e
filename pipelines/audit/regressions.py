"""Regresses outcomes on the controls and each attribute's groups, over all rows of each segment."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from ...udfs.encoding import category_key
from ...udfs.regression import Design, Levels, Number, Pass, Sums, describe, sum_pass
from ..engine.scan import Scan
from ..records.features import MOST_CATEGORIES
from ..task import Task
from .sums import UNKNOWN, is_unknown, segment_sql

SEGMENT = "_segment"
MOST_SUMS = 5_000_000  # that a task may return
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
        shapes = map(self.design.shape, self.design.attributes)
        return (
            sum(outcomes * segments * terms**2 for outcomes, segments, terms in shapes) > MOST_SUMS
        )

    def logistic(self) -> list[Fit]:
        """Take Newton's steps until no group's coefficient moves. The errors are Wald's."""
        coefficients, fits = self._zeros(), []
        for _ in range(MOST_PASSES):
            fits, is_settled = [], True
            for before, sums in zip(coefficients, self._sums(coefficients), strict=True):
                inverse, is_known = self._inverse(sums)
                fit = self._fit(before + np.matvec(inverse, sums.gradient), inverse, is_known, sums)
                is_mixed = (sums.totals[..., 1] > 0) & (sums.totals[..., 1] < fit.rows)
                is_told = is_mixed & is_mixed[..., :1] & (fit.error < LARGEST_ERROR)
                is_moving = is_told & (
                    np.abs(fit.gap - before[self._of_groups]) > SETTLED * fit.error
                )
                fits.append(fit._replace(gap=np.where(is_told & ~is_moving, fit.gap, np.nan)))
                is_settled &= not is_moving.any()
            if is_settled:
                break
            coefficients = [fit.coefficients for fit in fits]
        return fits

    def least_squares(self) -> list[Fit]:
        """The errors are robust, as statsmodels' HC1."""
        first = self._sums(self._zeros())
        inverses = [self._inverse(sums) for sums in first]
        coefficients = [
            np.matvec(i, sums.gradient) for (i, _), sums in zip(inverses, first, strict=True)
        ]
        robust, fits = self._sums(coefficients, is_robust=True), []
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

    def _zeros(self) -> list[np.ndarray]:
        return [np.zeros(self.design.shape(attribute)) for attribute in self.design.attributes]

    def _sums(self, coefficients: Sequence[np.ndarray], is_robust: bool = False) -> list[Sums]:
        design = self.design
        used = *design.numbers, *design.categories, *design.attributes, design.segments
        columns = [*design.outcomes, *(part.column for part in used)]
        work = Pass(design, coefficients, is_robust)
        parts = [sum_pass(work, iter(())), *self.rows.map(sum_pass, columns, work)]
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

    def levels(column: str, listed: Sequence[str], otherwise: int) -> Levels:
        return Levels(column, {category_key(name): at for at, name in enumerate(listed)}, otherwise)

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
