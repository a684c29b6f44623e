"""A recipe's results over its folds, and its place among the others."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..stats.intervals import Z
from ..task.recipe import LOWER_IS_BETTER
from ..warehouse.store import Row
from .trials import FAILED


@dataclass(frozen=True)
class Figure:
    """A mean over folds. Their test rows are disjoint, so their sampling variances add."""

    value: float
    standard_error: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Figure:
        mean = float(np.mean([row["value"] for row in rows]))
        if rows[0].get("standard_error") is None:
            return cls(mean)
        if len(rows) == 1:
            return cls(mean, *(rows[0][name] for name in ("standard_error", "ci_low", "ci_high")))
        error = float(np.linalg.norm([row["standard_error"] for row in rows]) / len(rows))
        return cls(mean, error, mean - Z * error, mean + Z * error)


@dataclass(frozen=True)
class LeaderboardEntry:
    recipe: str
    metrics: dict[str, Figure] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    error: str | None = None

    @classmethod
    def of(cls, recipe: str, folds: Sequence[Sequence[Row]]) -> LeaderboardEntry:
        """A recipe that failed on any fold has no figures, since the others ran on all."""
        by_metric: dict[str, list[Row]] = {}
        for row in (row for fold in folds for row in fold):
            by_metric.setdefault(row["metric"], []).append(row)
        if FAILED in by_metric:
            return cls(recipe, error=by_metric[FAILED][0]["note"])
        figures = {
            name: Figure.of(own) for name, own in by_metric.items() if len(own) == len(folds)
        }
        return cls(recipe, figures, [*filter(None, [by_metric["seconds"][0]["note"]])])


def ranked(leaderboard: Sequence[LeaderboardEntry], metric: str) -> list[LeaderboardEntry]:
    sign = 1 if metric in LOWER_IS_BETTER else -1
    return sorted(
        leaderboard, key=lambda s: sign * s.metrics[metric].value if metric in s.metrics else np.inf
    )


def frontier(leaderboard: Sequence[LeaderboardEntry], quality: str) -> list[LeaderboardEntry]:
    """Those that no better recipe matches in how near its disparate impact is to 1."""
    found, nearest = [], np.inf
    for standing in ranked(leaderboard, quality):
        impact = standing.metrics.get("disparate_impact")
        if impact and abs(1 - impact.value) < nearest:
            found.append(standing)
            nearest = abs(1 - impact.value)
    return found
