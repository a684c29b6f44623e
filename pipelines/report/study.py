"""The page of a study."""

import json

from ..compare.job import CompareSummary
from ..compare.leaderboard import LeaderboardEntry, frontier
from ..task import Task
from ..warehouse.store import Row, Store, quoted
from ..warehouse.tables import TRIALS
from .charts import Axis, Plot, Series, curve_plots
from .page import rendered, save, words

DRAWN = 4


def write_study_page(task: Task, store: Store, study: CompareSummary) -> str:
    measured = [own for own in study.leaderboard if study.rank_by in own.metrics]
    figures = [
        own.metrics[study.rank_by]
        for own in (*measured, *study.confirmed)
        if study.rank_by in own.metrics
    ]
    ends = [
        end for own in figures for end in (own.value, own.ci_low, own.ci_high) if end is not None
    ]
    curves = study_curves(store, study.study)
    page = rendered(
        "study.html",
        task=task,
        study=study,
        measured=measured,
        axis=Axis.over(ends or [0], 5, 95),
        plots=curve_plots(
            {own.recipe: curves[own.recipe] for own in measured[:DRAWN] if own.recipe in curves}
        ),
        frontier=_frontier(measured, study.rank_by),
    )
    return save(page, store, f"study-{study.study}")


def study_curves(store: Store, study: str) -> dict[str, Row]:
    """Each recipe's, on the first fold."""
    rows = store.rows(TRIALS, f"study = {quoted(study)} AND fold = 1 AND curves IS NOT NULL")
    return {row["recipe"]: json.loads(row["curves"]) for row in rows}


def _frontier(ranked: list[LeaderboardEntry], quality: str) -> Plot | None:
    def point(own: LeaderboardEntry) -> tuple[float, float]:
        return own.metrics["disparate_impact"].value, own.metrics[quality].value

    if not (best := frontier(ranked, quality)):
        return None
    dots = [
        Series(str(rank), [point(own)], "named")
        for rank, own in enumerate(ranked, 1)
        if "disparate_impact" in own.metrics
    ]
    series = [Series("frontier", [*map(point, best)], "guide"), *dots]
    return Plot(
        "Quality against fairness, by rank",
        "disparate impact (1 is parity)",
        words(quality),
        series,
        y_includes=(),
    )
