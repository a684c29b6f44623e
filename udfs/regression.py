"""One pass over the rows for many regressions at once: sums that add up across tasks."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from .arrow import pc
from .compiled import without_allocation
from .encoding import category_key
from .expressions.casts import as_text
from .scans import Batches


class Levels(NamedTuple):
    """Numbers a column's categories, however they are spelled."""

    column: str
    positions: Mapping[str, int]  # by `category_key`
    otherwise: int  # for any other, and for a null
    numbered: str  # the column in which a pass finds the numbers

    def of(self, batch: pa.RecordBatch) -> np.ndarray:
        return batch[self.numbered].to_numpy()

    def as_column(self, values: pa.Array) -> pa.Array:
        coded = values.dictionary_encode()
        keys = map(category_key, as_text(coded.dictionary).to_pylist())
        known = [self.positions.get(key, self.otherwise) for key in keys]
        return pa.array(known, pa.int32()).take(coded.indices).fill_null(self.otherwise)


class Number(NamedTuple):
    """A control with two terms: its standardised value, and whether it is missing."""

    column: str
    centre: float
    spread: float


@dataclass(frozen=True)
class Design:
    """Its terms are the constant, each number's two, each category's levels, and the groups."""

    numbers: Sequence[Number]
    categories: Sequence[Levels]
    segments: Levels
    attributes: Sequence[Levels]  # whose level 0 is the reference group
    outcomes: Sequence[str]  # columns, which are null in the rows that do not count
    is_logistic: bool

    @property
    def first_group(self) -> int:
        return 1 + 2 * len(self.numbers) + sum(c.otherwise + 1 for c in self.categories)

    def shape(self, attribute: Levels) -> tuple[int, int, int]:
        """Count an attribute's outcomes, segments and terms."""
        groups = max(attribute.otherwise, *attribute.positions.values()) + 1
        return len(self.outcomes), self.segments.otherwise + 1, self.first_group + groups

    def terms(self, batch: pa.RecordBatch) -> tuple[np.ndarray, np.ndarray]:
        """Return the terms that are not 0 in each row, in order, and their values."""
        ones, start = np.ones(len(batch)), 1
        terms, values = [np.zeros(len(batch), np.int32)], [ones]
        for number in self.numbers:
            column = _doubles(batch[number.column])
            terms.append(np.int32(start) + np.isnan(column))
            values.append(np.where(np.isnan(column), 1, (column - number.centre) / number.spread))
            start += 2
        for levels in self.categories:
            terms.append(start + levels.of(batch))
            values.append(ones)
            start += levels.otherwise + 1
        return np.column_stack([*terms, terms[0]]), np.column_stack([*values, ones])


class Sums(NamedTuple):
    """For one attribute, by outcome and segment. Each matrix has only its upper triangle."""

    gradient: np.ndarray
    curvature: np.ndarray  # XᵀWX or, for a robust pass, the same weighted by squared residuals
    totals: np.ndarray  # of each group: its rows, and the sum of their outcomes


class Pass(NamedTuple):
    design: Design
    coefficients: Sequence[np.ndarray]  # for each attribute
    is_needed: Sequence[np.ndarray]  # the same, by outcome and segment. Other sums stay 0.
    is_robust: bool = False


def sum_pass(work: Pass, batches: Batches) -> list[Sums]:
    design, first = work.design, work.design.first_group
    sums = [
        Sums(
            np.zeros(b.shape),
            np.zeros((*b.shape, b.shape[-1])),
            np.zeros((*b.shape[:2], b.shape[2] - first, 2)),
        )
        for b in work.coefficients
    ]
    for batch in batches:
        if design.segments.otherwise:  # so that a segment's sums stay in the processor's cache
            batch = batch.sort_by(design.segments.numbered)
        (terms, values), segment = design.terms(batch), design.segments.of(batch)
        outcomes = np.stack([_doubles(batch[name]) for name in design.outcomes])
        for at, attribute in enumerate(design.attributes):
            terms[:, -1] = first + attribute.of(batch)
            model = work.coefficients[at], work.is_needed[at], design.is_logistic, work.is_robust
            _add_rows(terms, values, outcomes, segment, *model, *sums[at])
    return sums


@without_allocation
def _add_rows(
    terms: np.ndarray,
    values: np.ndarray,
    outcomes: np.ndarray,
    segment: np.ndarray,
    coefficients: np.ndarray,
    is_needed: np.ndarray,
    is_logistic: bool,
    is_robust: bool,
    gradient: np.ndarray,
    curvature: np.ndarray,
    totals: np.ndarray,
) -> None:
    width, first_group = terms.shape[1], gradient.shape[2] - totals.shape[2]
    for outcome in range(len(outcomes)):
        for row in range(len(segment)):
            part, observed, fitted = np.uint32(segment[row]), outcomes[outcome, row], 0.0
            if np.isnan(observed) or not is_needed[outcome, part]:
                continue
            for at in range(width):
                fitted += coefficients[outcome, part, np.uint32(terms[row, at])] * values[row, at]
            weight = 1.0
            if is_logistic:
                fitted = 1 / (1 + np.exp(-max(fitted, -700.0)))
                weight = fitted * (1 - fitted)
            if is_robust:
                weight = (observed - fitted) ** 2
            for at in range(width):
                term, value = np.uint32(terms[row, at]), values[row, at]
                gradient[outcome, part, term] += (observed - fitted) * value
                sums = curvature[outcome, part, term]
                for other in range(at, width):
                    sums[np.uint32(terms[row, other])] += weight * value * values[row, other]
            totals[outcome, part, terms[row, -1] - first_group, 0] += 1
            totals[outcome, part, terms[row, -1] - first_group, 1] += observed


class Description(NamedTuple):
    values: dict[str, Counter[str | None]]
    moments: dict[str, np.ndarray]  # the count, the sum and the sum of squares


def describe(columns: tuple[Sequence[str], Sequence[str]], batches: Batches) -> Description:
    """Count the values of some columns, and take the moments of others."""
    categories, numbers = columns
    description = Description(
        {name: Counter() for name in categories}, {n: np.zeros(3) for n in numbers}
    )
    for batch in batches:
        for name in categories:
            values, counts = pc.value_counts(batch[name]).flatten()
            description.values[name].update(
                dict(zip(as_text(values).to_pylist(), counts.to_pylist(), strict=True))
            )
        for name in numbers:
            known = _doubles(batch[name].drop_null())
            description.moments[name] += len(known), known.sum(), known @ known
    return description


def _doubles(column: pa.Array) -> np.ndarray:
    return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
