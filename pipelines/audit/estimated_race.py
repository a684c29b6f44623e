"""Audits by estimated race and ethnicity. No row's estimate is ever stored."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...udfs.aggregation import Aggregate
from ...udfs.estimated_race import GROUPS, PAIRS, SURNAME, ZIP, Summing, sum_moments
from ..engine.scan import Scan
from ..errors import InputError
from ..stats import mixtures
from ..stats.intervals import Estimate, share
from ..stats.significance import two_sided
from ..task import Task
from .census import load_census
from .metrics import gap_metrics
from .sums import ESTIMATED_RACE, NOT_ESTIMATED, UNKNOWN, WEIGHTED, segment_sql
from .verdicts import GROUP, Metric, judged

MOST_STRATA = 5000


class Stratum(NamedTuple):
    subject: str
    segment: str
    model_version: int | None


def by_estimated_race(
    rows: Scan, task: Task, by: Sequence[str], notes: list[str]
) -> Iterator[pa.Table]:
    moments, unknown = _sums(rows, task, by)
    for subject in "model", "observed":
        if not (strata := [stratum for stratum in moments if stratum.subject == subject]):
            continue
        summed = [_by_group(moments[stratum]) for stratum in strata]
        yield from _measured(task, strata, summed)
        counts = np.array([unknown[stratum] for stratum in strata])
        groups = _groups(task, strata, [UNKNOWN])
        yield judged(groups, Metric(NOT_ESTIMATED, Estimate(counts), counts), task.audit)
        if counts.any() and not any(ESTIMATED_RACE in note for note in notes):
            total = counts.sum() + round(float(np.sum(summed)))
            notes.append(
                f"{ESTIMATED_RACE}: {counts.sum():,} of {total:,} records could not be estimated, "
                "for lack of a surname or of a ZIP code that the Census has."
            )


def _sums(
    rows: Scan, task: Task, by: Sequence[str]
) -> tuple[dict[Stratum, np.ndarray], dict[Stratum, int]]:
    """Return each stratum's moments by its adverse outcome, and its records with no estimate."""
    columns = task.audit.estimate_race
    assert columns
    keys = ["_segment", "model_version", "flag", "label"]
    rows = rows.with_columns(
        {"_segment": segment_sql(by), SURNAME: columns.surname, ZIP: columns.zip}
    )
    if by and len(rows.aggregate(["_segment"], rows=Aggregate("count", "_segment"))) > MOST_STRATA:
        raise InputError(f"Race is estimated for at most {MOST_STRATA:,} segments. Audit by fewer.")
    moments, unknown = {}, {}
    for cells in rows.map(sum_moments, [*keys, SURNAME, ZIP], Summing(load_census(), keys)):
        for (segment, version, flag, label), count, sums in cells:
            outcomes = {
                Stratum("model", segment, version): flag,
                Stratum("observed", segment, None): label,
            }
            for stratum, outcome in outcomes.items():
                if outcome is not None:
                    moments.setdefault(stratum, np.zeros((2, *sums.shape)))[outcome] += sums
                    unknown[stratum] = unknown.get(stratum, 0) + count
    return moments, unknown


def _by_group(moments: np.ndarray) -> np.ndarray:
    """Give sums by two pairs of groups an axis for each of the four."""
    pair = np.zeros((len(GROUPS), len(GROUPS)), int)
    pair[PAIRS] = pair.T[PAIRS] = np.arange(len(PAIRS[0]))
    return moments[:, pair][..., pair]


def _groups(task: Task, strata: Sequence[Stratum], names: Sequence[str]) -> pa.Table:
    assert task.audit.estimate_race
    shared = {"attribute": ESTIMATED_RACE, "reference_group": task.audit.estimate_race.reference}
    rows = [
        shared | stratum._asdict() | {"group_name": name} for stratum in strata for name in names
    ]
    return pa.Table.from_pylist(rows, GROUP)


def _measured(
    task: Task, strata: Sequence[Stratum], moments: Sequence[np.ndarray]
) -> Iterator[pa.Table]:
    """Only the regression's figures get a status."""
    assert task.audit.estimate_race
    groups = _groups(task, strata, GROUPS)
    reference = GROUPS.index(task.audit.estimate_race.reference)
    sizes = np.array([mixtures.sizes(of_stratum) for of_stratum in moments]).round()
    n, m = sizes.ravel(), np.repeat(sizes[:, reference], len(GROUPS))
    is_compared = np.tile(np.arange(len(GROUPS)) != reference, len(strata))
    for suffix, estimator in ("", mixtures.by_regression), (WEIGHTED, mixtures.by_weighting):
        adverse = list(map(estimator, moments))
        favourable = [rates.complement for rates in adverse]
        gap = _joined(rates.difference(reference) for rates in favourable)
        p_value = two_sided(
            share(gap.value, np.concatenate([r.error_of(reference) for r in adverse]))
        )
        is_judged = not suffix and (strata[0].subject == "model" or task.kind == "denial")
        metrics = gap_metrics(
            task,
            _joined(rates.ratio(reference) for rates in favourable),
            _joined(rates.ratio(reference) for rates in adverse),
            gap,
            (n, m, p_value),
            is_judged,
        )
        rate = Metric("favourable_rate" + suffix, _joined(r.estimate for r in favourable), n)
        yield judged(groups, rate, task.audit)
        for metric in metrics:
            yield judged(
                groups, replace(metric, name=metric.name + suffix), task.audit, is_compared
            )


def _joined(estimates: Iterator[Estimate]) -> Estimate:
    return Estimate(*map(np.concatenate, zip(*estimates, strict=True)))
