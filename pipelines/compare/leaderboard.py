"""Averages each recipe's results over the folds, and ranks the recipes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..stats.intervals import Z
from ..task.recipe import LOWER_IS_BETTER
from ..warehouse.store import Row
from .trials import FAILED


@dataclass(frozen=True)
class Figure:
    """A metric's mean over folds. Their test rows are disjoint, so the variances add."""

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
        """Summarise a recipe's folds. If any failed it has no metrics, as none would compare."""
        by_metric: dict[str, list[Row]] = {}
        for row in (row for fold in folds for row in fold):
            by_metric.setdefault(row["metric"], []).append(row)
        if FAILED in by_metric:
            return cls(recipe, error=by_metric[FAILED][0]["note"])
        figures = {
            name: Figure.of(rows) for name, rows in by_metric.items() if len(rows) == len(folds)
        }
        note = by_metric["seconds"][0]["note"]
        return cls(recipe, figures, [note] if note else [])


def ranked(leaderboard: Sequence[LeaderboardEntry], metric: str) -> list[LeaderboardEntry]:
    """Return the entries best first, and those without the metric last."""
    sign = 1 if metric in LOWER_IS_BETTER else -1

    def loss(entry: LeaderboardEntry) -> float:
        return sign * entry.metrics[metric].value if metric in entry.metrics else np.inf

    return sorted(leaderboard, key=loss)


def frontier(leaderboard: Sequence[LeaderboardEntry], quality: str) -> list[LeaderboardEntry]:
    """Return the Pareto frontier of quality and of how near the disparate impact is to 1."""
    efficient, smallest_gap = [], np.inf
    for entry in ranked(leaderboard, quality):
        impact = entry.metrics.get("disparate_impact")
        if impact and abs(1 - impact.value) < smallest_gap:
            efficient.append(entry)
            smallest_gap = abs(1 - impact.value)
    return efficient
