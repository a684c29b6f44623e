"""Computes fairness metrics from each group's counts. docs/fairness.md has the formulas."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ..stats import intervals
from ..stats.intervals import Count, Estimate, difference, rate, ratio, share
from ..stats.outcomes import responsibility
from ..stats.significance import fisher, two_sided
from ..task import Task
from .groups import reference_groups
from .sums import AGAINST_BEST, BANDS, OBSERVED, OF_MODEL, audited_attributes, is_unknown
from .verdicts import GROUP, Metric, judged

Sums = dict[str, np.ndarray]  # by name, with a value for each group


class Moments(NamedTuple):
    """The size, mean and sample variance of each group's probabilities."""

    n: np.ndarray
    mean: np.ndarray
    variance: np.ndarray


def measure_groups(counts: pd.DataFrame, task: Task, notes: list[str]) -> pa.Table:
    """Return the audit rows for each model version's flags, and for all records' labels."""
    counts = counts.loc[counts["attribute"].isin(list(audited_attributes(task)))]
    references = reference_groups(counts, task, notes)
    pooled = counts.groupby(["segment", "attribute", "group_name"])[OBSERVED].sum().reset_index()
    scored = counts.loc[counts["scored"] > 0]
    labelled = pooled.loc[pooled["labelled"] > 0].assign(model_version=None)
    is_segmented = bool(set(counts["segment"]) - {"all"})
    tables = [
        *_measure_subject(task, "model", scored, references, is_segmented),
        *_measure_subject(task, "observed", labelled, references, is_segmented),
    ]
    return pa.concat_tables(tables)


def _measure_subject(
    task: Task, subject: str, counts: Any, references: dict[str, str], is_segmented: bool
) -> Iterator[pa.Table]:
    """Yield a table for each metric of the "model" flags or of the "observed" labels."""
    counts = counts.assign(subject=subject, reference_group=counts["attribute"].map(references))
    is_compared = (counts["group_name"] != counts["reference_group"]).to_numpy()
    groups = pa.Table.from_pandas(counts[GROUP.names], GROUP, preserve_index=False)
    # Groups are compared within a stratum: one segment, attribute and model version.
    stratum = counts.groupby(["segment", "attribute", "model_version"], dropna=False).ngroup()
    columns = OF_MODEL if subject == "model" else OBSERVED
    group = {name: counts[name].to_numpy(float) for name in columns}
    reference = {
        name: np.bincount(stratum, sums * ~is_compared)[stratum] for name, sums in group.items()
    }
    if subject == "model":
        everyone = {name: np.bincount(stratum, sums)[stratum] for name, sums in group.items()}
        metrics = _flag_metrics(task, group, reference, everyone)
    else:
        metrics = _label_metrics(task, group, reference)
    for metric in metrics:
        if ":" in metric.name and is_segmented:
            continue
        is_reported = (metric.n > 0) | metric.has_limit
        is_reported &= is_compared | (metric.reference_n is None)
        yield judged(groups, metric, task.audit, is_reported)
    yield from _against_best(task, subject, groups, stratum.to_numpy(), group)


def _against_best(
    task: Task, subject: str, groups: pa.Table, stratum: np.ndarray, sums: Sums
) -> Iterator[pa.Table]:
    """Yield the judged metrics against the best-off group, where that is not the reference.

    This keeps the choice of reference from hiding a gap. The best-off group is the known group
    whose favourable rate has the highest lower confidence bound.
    """
    if subject == "model":
        comparisons = [
            (
                Count(sums["flagged"], sums["scored"]).complement,
                partial(_outcome_metrics, is_judged=True),
            ),
            (Count(sums["false_alarms"], sums["deserving"]).complement, _opportunity_metrics),
        ]
    else:
        favourable = Count(sums["adverse"], sums["labelled"]).complement
        comparisons = [(favourable, partial(_outcome_metrics, is_judged=task.kind == "denial"))]
    names, references = (groups[name].to_numpy() for name in ("group_name", "reference_group"))
    is_known = ~np.isin(names, [name for name in set(names) if is_unknown(name)])
    for favourable, metrics in comparisons:
        may_be_best = is_known & (favourable.rows >= task.audit.min_rows)
        lower_bound = pd.Series(np.where(may_be_best, rate(favourable).low, -1))
        best = lower_bound.groupby(stratum).transform("idxmax").to_numpy(int)
        is_reported = may_be_best[best] & (names[best] != references) & (names[best] != names)
        chosen = np.flatnonzero(is_reported & (favourable.rows > 0))
        pairs = groups.take(chosen).drop_columns("reference_group")
        pairs = pairs.append_column("reference_group", groups["group_name"].take(best[chosen]))
        group = Count(favourable.events[chosen], favourable.rows[chosen])
        best_off = Count(favourable.events[best[chosen]], favourable.rows[best[chosen]])
        for metric in metrics(task, group, best_off):
            if metric.has_limit:
                yield judged(pairs, replace(metric, name=metric.name + AGAINST_BEST), task.audit)


def _label_metrics(task: Task, group: Sums, reference: Sums) -> Iterator[Metric]:
    favourable = (
        Count(sums["adverse"], sums["labelled"]).complement for sums in (group, reference)
    )
    # A default or a fraud is nobody's decision, so its rates are shown but not judged.
    return _outcome_metrics(task, *favourable, is_judged=task.kind == "denial")


def _flag_metrics(task: Task, group: Sums, reference: Sums, everyone: Sums) -> Iterator[Metric]:
    passed = Count(group["flagged"], group["scored"]).complement
    reference_passed = Count(reference["flagged"], reference["scored"]).complement
    parity = difference(passed, reference_passed).value
    yield from _outcome_metrics(task, passed, reference_passed, is_judged=True)
    yield _mean_difference(group, reference, everyone)
    yield from _error_metrics(task, group, reference, everyone, parity)
    yield from _calibration_metrics(group)


def _outcome_metrics(
    task: Task, group: Count, reference: Count, is_judged: bool
) -> Iterator[Metric]:
    """Yield the metrics that compare the rates of favourable outcomes."""
    tested = group.rows, reference.rows, fisher(group, reference)
    gap, z = difference(group, reference), intervals.z_score(group, reference)
    ratios = ratio(group, reference), ratio(group.complement, reference.complement)
    yield Metric("favourable_rate", rate(group), group.rows)
    yield from gap_metrics(task, *ratios, gap, tested, is_judged)
    yield Metric("odds_ratio", intervals.odds_ratio(group, reference), *tested)
    yield Metric("shortfall", difference(reference, group).times(group.rows), *tested)
    yield Metric("z_score", Estimate(z), group.rows, reference.rows, two_sided(z))


def gap_metrics(
    task: Task,
    impact: Estimate,
    adverse_ratio: Estimate,
    gap: Estimate,
    tested: tuple,
    is_judged: bool,
) -> Iterator[Metric]:
    """Give three gaps their limits. `tested` has both groups' sizes, and the p-value.

    Where few outcomes are adverse, as in fraud, only the ratio of adverse rates shows a gap.
    """
    limits = task.audit
    min_impact = limits.min_disparate_impact if is_judged and task.kind != "fraud" else None
    max_ratio, floor = (task.max_flag_ratio, limits.floor) if is_judged else (None, None)
    yield Metric("disparate_impact", impact, *tested, at_least=min_impact)
    yield Metric("adverse_rate_ratio", adverse_ratio, *tested, at_most=max_ratio)
    yield Metric("statistical_parity_difference", gap, *tested, at_least=floor)


def _mean_difference(group: Sums, reference: Sums, everyone: Sums) -> Metric:
    """Return the gap in mean probability, as a percentage of everyone's standard deviation."""
    first, second = _moments(group), _moments(reference)
    gap = first.mean - second.mean
    error = np.sqrt(share(first.variance, first.n) + share(second.variance, second.n))
    estimate = Estimate.normal(gap, error).times(share(100, np.sqrt(_moments(everyone).variance)))
    p_value = two_sided(share(gap, error))
    return Metric("standardized_mean_difference", estimate, first.n, second.n, p_value)


def _moments(sums: Sums) -> Moments:
    n, total = sums["with_probability"], sums["probabilities"]
    squared_deviations = np.maximum(sums["squares"] - share(total**2, n), 0)
    return Moments(n, share(total, n), share(squared_deviations, n - 1))


def _opportunity_metrics(task: Task, group: Count, reference: Count) -> Iterator[Metric]:
    """Yield the gap in pass rates among the records whose label is favourable."""
    tested = group.rows, reference.rows, fisher(group, reference)
    yield Metric(
        "equal_opportunity_difference", difference(group, reference), *tested, task.audit.floor
    )


def _error_metrics(
    task: Task, group: Sums, reference: Sums, everyone: Sums, parity: np.ndarray
) -> Iterator[Metric]:
    """Yield the error rates, and the metrics that compare them with the reference's."""
    fp = Count(group["false_alarms"], group["deserving"])
    fn = Count(group["missed"], group["cases"])
    reference_fp = Count(reference["false_alarms"], reference["deserving"])
    reference_fn = Count(reference["missed"], reference["cases"])
    n, m = fp.rows + fn.rows, reference_fp.rows + reference_fn.rows
    (opportunity,) = _opportunity_metrics(task, fp.complement, reference_fp.complement)
    error_rate = share(
        everyone["false_alarms"] + everyone["missed"], everyone["deserving"] + everyone["cases"]
    )
    yield Metric("false_positive_rate", rate(fp), fp.rows)
    yield Metric("false_negative_rate", rate(fn), fn.rows)
    yield opportunity
    yield Metric(
        "equalized_odds_difference",
        intervals.larger_gap((fp, reference_fp), (fn, reference_fn)),
        n,
        m,
    )
    yield Metric(
        "responsibility_score",
        Estimate(responsibility(1 - error_rate, parity, opportunity.estimate.value)),
        n,
        m,
    )


def _calibration_metrics(sums: Sums) -> Iterator[Metric]:
    """Yield the ratio of observed to expected cases, overall and in each band of probability."""
    parts = "cases", "rows", "p", "variance"
    bands = range(1, len(BANDS) + 1)
    by_band = np.array([[sums[f"{part}_{band}"] for part in parts] for band in bands])
    names = ["observed_to_expected", *(f"observed_to_expected:{band}" for band in BANDS)]
    for name, totals in zip(names, [by_band.sum(axis=0), *by_band], strict=True):
        cases, rows, expected, variance = totals
        estimate = intervals.observed_to_expected(Count(cases, rows), expected, variance)
        yield Metric(name, estimate, rows)
