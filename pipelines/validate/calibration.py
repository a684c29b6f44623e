"""Whether each grade's probability is borne out."""

from collections.abc import Iterator
from typing import Any

from ..stats.backtests import binomial_test, herfindahl, jeffreys_test
from ..stats.intervals import Count, Estimate, rate
from .decisions import Decisions
from .figures import ALL, Figure, Segment

# For a version with no grades.
BANDS = {f"up to {100 * top:g}%": top for top in (0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1)}
FAILS_BELOW, WARNS_BELOW = 0.01, 0.05


def calibration(decisions: Decisions) -> Iterator[Figure]:
    if not decisions.model.decider.scorer.calibration:
        return
    grades, limits = decisions.counts("grade"), decisions.model.decider.policy.grades
    total, sizes = grades.sum(numeric_only=True), grades["rows"].to_numpy()
    yield from _backtest(ALL, total, sizes.sum())
    yield Segment("calibration", ALL, sizes.sum()).figure("herfindahl", herfindahl(sizes))
    for grade in sorted(grades.to_dict("records"), key=lambda row: limits[row["grade"]]):
        yield from _backtest(f"grade={grade['grade']}", grade, sizes.sum())


def _backtest(name: str, totals: Any, all_rows: int) -> Iterator[Figure]:
    defaults = Count(int(totals["adverse"]), int(totals["rows"]))
    segment = Segment("calibration", name, defaults.rows)
    expected = totals["probabilities"] / defaults.rows
    observed, p = rate(defaults), jeffreys_test(defaults, expected)
    yield segment.figure("share", defaults.rows / all_rows)
    yield segment.figure("mean_probability", expected)
    yield segment.figure("adverse_rate", observed)
    yield segment.figure("gap", Estimate(*(part - expected for part in observed)))
    status = "fail" if p < FAILS_BELOW else "warn" if p < WARNS_BELOW else "pass"
    yield segment.figure("jeffreys_p", p, status)
    yield segment.figure("binomial_p", binomial_test(defaults, expected))
