"""Writes the HTML page of a study."""

import json

from ..compare.job import CompareSummary
from ..compare.leaderboard import LeaderboardEntry, frontier
from ..task import Task
from ..warehouse.store import Row, Store, quoted
from ..warehouse.tables import TRIALS
from .charts import Axis, Plot, Series, curve_plots
from .index import links, write_indexes
from .page import render, save, words

DRAWN = 4


def write_study_page(task: Task, store: Store, study: CompareSummary) -> str:
    measured = [entry for entry in study.leaderboard if study.rank_by in entry.metrics]
    estimates = [
        entry.metrics[study.rank_by]
        for entry in (*measured, *study.confirmed)
        if study.rank_by in entry.metrics
    ]
    bounds = [
        bound
        for estimate in estimates
        for bound in (estimate.value, estimate.ci_low, estimate.ci_high)
        if bound is not None
    ]
    curves = study_curves(store, study.study)
    page = render(
        "study.html",
        links(store),
        task=task,
        study=study,
        measured=measured,
        axis=Axis.over(bounds or [0], 5, 95),
        plots=curve_plots(
            {
                entry.recipe: curves[entry.recipe]
                for entry in measured[:DRAWN]
                if entry.recipe in curves
            }
        ),
        frontier=_frontier(measured, study.rank_by),
    )
    path = save(page, store, f"study-{study.study}")
    write_indexes(store)
    return path


def study_curves(store: Store, study: str) -> dict[str, Row]:
    """Return each recipe's curves on the first fold."""
    rows = store.rows(TRIALS, f"study = {quoted(study)} AND fold = 1 AND curves IS NOT NULL")
    return {row["recipe"]: json.loads(row["curves"]) for row in rows}


def _frontier(ranked: list[LeaderboardEntry], quality: str) -> Plot | None:
    def point(entry: LeaderboardEntry) -> tuple[float, float]:
        return entry.metrics["disparate_impact"].value, entry.metrics[quality].value

    best = frontier(ranked, quality)
    if not best:
        return None
    dots = [
        Series(str(rank), [point(entry)], "named")
        for rank, entry in enumerate(ranked, 1)
        if "disparate_impact" in entry.metrics
    ]
    series = [Series("frontier", [*map(point, best)], "guide"), *dots]
    return Plot(
        "Quality against fairness, by rank",
        "disparate impact (1 is parity)",
        words(quality),
        series,
        y_includes=(),
    )
