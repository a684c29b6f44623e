"""Draws pictures of a study, as `compare_recipes` returns it."""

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
    """Plot one metric for each recipe, with its 95% interval."""
    metric = metric or study.rank_by
    entries = _entries_with(study, metric)[::-1]
    estimates = {entry.recipe: entry.metrics[metric] for entry in entries}
    figure, (panel,) = canvas(metric.replace("_", " "), size=(7, 0.8 + 0.25 * len(estimates)))
    for name, estimate in estimates.items():
        interval = [
            estimate.value if end is None else end for end in (estimate.ci_low, estimate.ci_high)
        ]
        panel.plot(interval, [name, name], "C0")
        panel.plot(estimate.value, name, "C0o")
    return figure


def confusion_matrices(study: CompareSummary) -> Figure:
    leaderboard = _entries_with(study, "true_positives")
    figure, panels = canvas(
        "Confusion matrices, shaded within each row", len(leaderboard), size=(3, 2.2)
    )
    for panel, entry in zip(panels, leaderboard, strict=True):
        counts = np.array([[entry.metrics[name].value for name in row] for row in CELLS])
        panel.imshow(counts / counts.sum(axis=1, keepdims=True), cmap="Blues", vmax=1.8, vmin=0)
        for (row, column), count in np.ndenumerate(counts):
            panel.text(column, row, f"{count:,.0f}", ha="center", va="center")
        panel.set_title(entry.recipe, fontsize=9)
        panel.set_xticks([0, 1], ["passed", "flagged"])
        panel.set_yticks([0, 1], ["favourable", "adverse"])
    return figure


def curves(task: Task, study: CompareSummary, warehouse: Warehouse = None) -> Figure:
    figure, (roc, precision) = canvas("Curves on the first fold", 2, size=(6, 4.5))
    for recipe, points in study_curves(task_store(task, warehouse), study.study).items():
        roc.plot(*np.transpose(points["roc"]), label=recipe)
        precision.plot(*np.transpose(points["precision_recall"]))
    roc.set(xlabel="false positive rate", ylabel="recall")
    precision.set(xlabel="recall", ylabel="precision")
    roc.legend(fontsize=8)
    return figure


def trade_off(study: CompareSummary, quality: str = "roc_auc") -> Figure:
    def point(entry: LeaderboardEntry) -> tuple[float, float]:
        return entry.metrics["disparate_impact"].value, entry.metrics[quality].value

    figure, (panel,) = canvas("Quality against fairness, and its frontier", size=(8, 5))
    leaderboard = _entries_with(study, "disparate_impact")
    for entry in leaderboard:
        panel.plot(*point(entry), "C0o")
        panel.annotate(entry.recipe, point(entry), (4, 3), textcoords="offset points", fontsize=8)
    panel.plot(*np.transpose([point(entry) for entry in frontier(leaderboard, quality)]), "k:")
    panel.set(xlabel="disparate impact (1 is parity)", ylabel=quality.replace("_", " "))
    return figure


def _entries_with(study: CompareSummary, metric: str) -> list[LeaderboardEntry]:
    return [entry for entry in study.leaderboard if metric in entry.metrics]
