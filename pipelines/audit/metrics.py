"""From each group's counts to its metrics. docs/fairness.md has their formulas."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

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


def measure_groups(counts: pd.DataFrame, task: Task, notes: list[str]) -> pa.Table:
    """The flags of each model version by itself, and the labels of all records together."""
    counts = counts.loc[counts["attribute"].isin(list(audited_attributes(task)))]
    references = reference_groups(counts, task, notes)
    pooled = counts.groupby(["segment", "attribute", "group_name"])[OBSERVED].sum().reset_index()
    subjects = {
        "model": (counts.loc[counts["scored"] > 0], OF_MODEL, _of_flags),
        "observed": (
            pooled.loc[pooled["labelled"] > 0].assign(model_version=None),
            OBSERVED,
            _of_labels,
        ),
    }
    found, is_segmented = [], bool(set(counts["segment"]) - {"all"})
    for subject, (groups, sums, metrics) in subjects.items():
        groups = groups.assign(subject=subject, reference_group=groups["attribute"].map(references))
        is_compared = (groups["group_name"] != groups["reference_group"]).to_numpy()
        described = pa.Table.from_pandas(groups[GROUP.names], GROUP, preserve_index=False)
        among = groups.groupby(["segment", "attribute", "model_version"], dropna=False).ngroup()
        own = {name: groups[name].to_numpy(float) for name in sums}
        other = {
            name: np.bincount(among, values * ~is_compared)[among] for name, values in own.items()
        }
        everyone = {name: np.bincount(among, values)[among] for name, values in own.items()}
        for metric in metrics(task, own, other, everyone):
            if ":" in metric.name and is_segmented:
                continue
            wanted = (metric.n > 0) | metric.has_limit
            wanted &= is_compared | (metric.reference_n is None)
            found.append(judged(described, metric, task.audit, wanted))
        found += _against_best(task, subject, described, among.to_numpy(), own)
    return pa.concat_tables(found)


def _against_best(
    task: Task, subject: str, groups: pa.Table, among: np.ndarray, own: Sums
) -> Iterator[pa.Table]:
    """The judged metrics again, against the group that fares best, where that is not the reference.

    So no choice of reference hides a gap. The best is the known group whose rate is surely highest.
    """
    if subject == "model":
        comparisons = [
            (Count(own["flagged"], own["scored"]).misses, partial(_of_outcomes, is_judged=True)),
            (Count(own["false_alarms"], own["deserving"]).misses, _of_opportunity),
        ]
    else:
        favourable = Count(own["adverse"], own["labelled"]).misses
        comparisons = [(favourable, partial(_of_outcomes, is_judged=task.kind == "denial"))]
    names, references = (groups[name].to_numpy() for name in ("group_name", "reference_group"))
    is_known = ~np.isin(names, [name for name in set(names) if is_unknown(name)])
    for favourable, metrics in comparisons:
        may_be_best = is_known & (favourable.rows >= task.audit.min_rows)
        surely = pd.Series(np.where(may_be_best, rate(favourable).low, -1))
        best = surely.groupby(among).transform("idxmax").to_numpy(int)
        wanted = may_be_best[best] & (names[best] != references) & (names[best] != names)
        chosen = np.flatnonzero(wanted & (favourable.rows > 0))
        pairs = groups.take(chosen).drop_columns("reference_group")
        pairs = pairs.append_column("reference_group", groups["group_name"].take(best[chosen]))
        group, other = (
            Count(*(part[rows] for part in favourable)) for rows in (chosen, best[chosen])
        )
        for metric in metrics(task, group, other):
            if metric.has_limit:
                yield judged(pairs, replace(metric, name=metric.name + AGAINST_BEST), task.audit)


def _of_labels(task: Task, own: Sums, other: Sums, everyone: Sums) -> Iterator[Metric]:
    favourable = (Count(sums["adverse"], sums["labelled"]).misses for sums in (own, other))
    # A default or a fraud is nobody's decision, so its rates are shown but not judged.
    return _of_outcomes(task, *favourable, is_judged=task.kind == "denial")


def _of_flags(task: Task, own: Sums, other: Sums, everyone: Sums) -> Iterator[Metric]:
    group, reference = (Count(sums["flagged"], sums["scored"]).misses for sums in (own, other))
    yield from _of_outcomes(task, group, reference, is_judged=True)
    yield _mean_difference(own, other, everyone)
    yield from _of_errors(task, own, other, everyone, difference(group, reference).value)
    yield from _of_calibration(own)


def _of_outcomes(task: Task, group: Count, reference: Count, is_judged: bool) -> Iterator[Metric]:
    """Of favourable outcomes. Where few are adverse, as in fraud, only their ratio shows a gap."""
    limits, is_fraud = task.audit, task.kind == "fraud"
    tested = group.rows, reference.rows, fisher(group, reference)
    impact = limits.min_disparate_impact if is_judged and not is_fraud else None
    flag_ratio = task.max_flag_ratio if is_judged else None
    gap, z = difference(group, reference), intervals.z_score(group, reference)
    yield Metric("favourable_rate", rate(group), group.rows)
    yield Metric("disparate_impact", ratio(group, reference), *tested, at_least=impact)
    yield Metric(
        "adverse_rate_ratio", ratio(group.misses, reference.misses), *tested, at_most=flag_ratio
    )
    yield Metric("statistical_parity_difference", gap, *tested, limits.floor if is_judged else None)
    yield Metric("odds_ratio", intervals.odds_ratio(group, reference), *tested)
    yield Metric("shortfall", difference(reference, group).times(group.rows), *tested)
    yield Metric("z_score", Estimate(z), group.rows, reference.rows, two_sided(z))


def _mean_difference(own: Sums, other: Sums, everyone: Sums) -> Metric:
    def moments(sums: Sums) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        n, total = sums["with_probability"], sums["probabilities"]
        spread = np.maximum(sums["squares"] - share(total**2, n), 0)
        return n, share(total, n), share(spread, n - 1)

    (n, mean, variance), (m, other_mean, other_variance) = moments(own), moments(other)
    gap, error = mean - other_mean, np.sqrt(share(variance, n) + share(other_variance, m))
    estimate = Estimate.normal(gap, error).times(share(100, np.sqrt(moments(everyone)[2])))
    return Metric("standardized_mean_difference", estimate, n, m, two_sided(share(gap, error)))


def _of_opportunity(task: Task, group: Count, reference: Count) -> Iterator[Metric]:
    """Of favourable decisions, among those who deserved one."""
    tested = group.rows, reference.rows, fisher(group, reference)
    yield Metric(
        "equal_opportunity_difference", difference(group, reference), *tested, task.audit.floor
    )


def _of_errors(
    task: Task, own: Sums, other: Sums, everyone: Sums, parity: np.ndarray
) -> Iterator[Metric]:
    alarms, other_alarms = (Count(sums["false_alarms"], sums["deserving"]) for sums in (own, other))
    missed, other_missed = (Count(sums["missed"], sums["cases"]) for sums in (own, other))
    n, m = alarms.rows + missed.rows, other_alarms.rows + other_missed.rows
    (opportunity,) = _of_opportunity(task, alarms.misses, other_alarms.misses)
    errors = share(
        everyone["false_alarms"] + everyone["missed"], everyone["deserving"] + everyone["cases"]
    )
    yield Metric("false_positive_rate", rate(alarms), alarms.rows)
    yield Metric("false_negative_rate", rate(missed), missed.rows)
    yield opportunity
    yield Metric(
        "equalized_odds_difference",
        intervals.larger_gap((alarms, other_alarms), (missed, other_missed)),
        n,
        m,
    )
    yield Metric(
        "responsibility_score",
        Estimate(responsibility(1 - errors, parity, opportunity.estimate.value)),
        n,
        m,
    )


def _of_calibration(own: Sums) -> Iterator[Metric]:
    parts = "cases", "rows", "p", "variance"
    by_band = np.array([[own[f"{part}_{at + 1}"] for part in parts] for at in range(len(BANDS))])
    names = ["observed_to_expected", *(f"observed_to_expected:{band}" for band in BANDS)]
    for name, (cases, rows, *expected) in zip(names, [by_band.sum(axis=0), *by_band], strict=True):
        yield Metric(name, intervals.observed_to_expected(Count(cases, rows), *expected), rows)
