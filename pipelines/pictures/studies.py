"""Pictures of a study, as `compare_recipes` returns it."""

import numpy as np
from matplotlib.figure import Figure

from ..compare.job import CompareSummary
from ..compare.leaderboard import LeaderboardEntry, frontier
from ..report.study import study_curves
from ..task import Task
from ..warehouse.paths import Warehouse
from ..warehouse.store import task_store
from .canvas import canvas

CELLS = [["true_negatives", "false_positives"], ["false_negatives", "true_positives"]]


def ranking(study: CompareSummary, metric: str | None = None) -> Figure:
    """One metric for each recipe, with its 95% interval."""
    metric = metric or study.rank_by
    figures = {own.recipe: own.metrics[metric] for own in _with(study, metric)[::-1]}
    figure, (panel,) = canvas(metric.replace("_", " "), size=(7, 0.8 + 0.25 * len(figures)))
    for name, own in figures.items():
        panel.plot([own.ci_low or own.value, own.ci_high or own.value], [name, name], "C0")
        panel.plot(own.value, name, "C0o")
    return figure


def confusion_matrices(study: CompareSummary) -> Figure:
    leaderboard = _with(study, "true_positives")
    figure, panels = canvas(
        "Confusion matrices, shaded within each row", len(leaderboard), size=(3, 2.2)
    )
    for panel, own in zip(panels, leaderboard, strict=True):
        counts = np.array([[own.metrics[name].value for name in row] for row in CELLS])
        panel.imshow(counts / counts.sum(axis=1, keepdims=True), cmap="Blues", vmax=1.8, vmin=0)
        for (row, column), count in np.ndenumerate(counts):
            panel.text(column, row, f"{count:,.0f}", ha="center", va="center")
        panel.set_title(own.recipe, fontsize=9)
        panel.set_xticks([0, 1], ["passed", "flagged"])
        panel.set_yticks([0, 1], ["favourable", "adverse"])
    return figure


def curves(task: Task, study: CompareSummary, warehouse: Warehouse = None) -> Figure:
    figure, (roc, precision) = canvas("Curves on the first fold", 2, size=(6, 4.5))
    for recipe, own in study_curves(task_store(task, warehouse), study.study).items():
        roc.plot(*np.transpose(own["roc"]), label=recipe)
        precision.plot(*np.transpose(own["precision_recall"]))
    roc.set(xlabel="false positive rate", ylabel="recall")
    precision.set(xlabel="recall", ylabel="precision")
    roc.legend(fontsize=8)
    return figure


def trade_off(study: CompareSummary, quality: str = "roc_auc") -> Figure:
    def point(own: LeaderboardEntry) -> tuple[float, float]:
        return own.metrics["disparate_impact"].value, own.metrics[quality].value

    figure, (panel,) = canvas("Quality against fairness, and its frontier", size=(8, 5))
    for own in (leaderboard := _with(study, "disparate_impact")):
        panel.plot(*point(own), "C0o")
        panel.annotate(own.recipe, point(own), (4, 3), textcoords="offset points", fontsize=8)
    panel.plot(*np.transpose([point(own) for own in frontier(leaderboard, quality)]), "k:")
    panel.set(xlabel="disparate impact (1 is parity)", ylabel=quality.replace("_", " "))
    return figure


def _with(study: CompareSummary, metric: str) -> list[LeaderboardEntry]:
    return [own for own in study.leaderboard if metric in own.metrics]
