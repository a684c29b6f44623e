"""Provides the panels, histograms and scatter plots that the figures share."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure

CLASSES = {0: ("favourable", "#17548f"), 1: ("adverse", "#b4530a")}


def canvas(
    title: str, count: int = 1, across: int = 4, size: tuple[float, float] = (7, 4)
) -> tuple[Figure, list[Any]]:
    """Return a figure and its `count` panels, each of the given size."""
    across = min(count, across)
    down = math.ceil(count / across)
    figure = Figure((size[0] * across, size[1] * down + 0.3), layout="constrained")
    figure.suptitle(title)
    panels = [figure.add_subplot(down, across, at + 1) for at in range(count)]
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.locator_params("x", nbins=round(size[0]))
    return figure, panels


def by_class(values: Any, label: Any) -> Iterator[tuple[np.ndarray, dict[str, Any]]]:
    """Yield each class's values, with the keyword arguments that style them."""
    for class_label, (name, colour) in CLASSES.items():
        yield (
            np.asarray(values, float)[np.asarray(label) == class_label],
            {"label": name, "color": colour},
        )


def histograms(panel: Any, values: Any, label: Any, title: str) -> None:
    """Draw each class's histogram as shares of that class, without the outermost 1% of values."""
    edges = np.histogram_bin_edges(
        [], 40, tuple(np.nanquantile(np.asarray(values, float), [0.005, 0.995]))
    )
    for class_values, style in by_class(values, label):
        panel.stairs(
            np.histogram(class_values, edges)[0] / max(len(class_values), 1),
            edges,
            fill=True,
            alpha=0.5,
            **style,
        )
    panel.set(title=title, yticks=[])


def scatter(title: str, points: np.ndarray, label: Any) -> Figure:
    figure, (panel,) = canvas(title, size=(6, 5))
    for (class_points, style), marker in zip(by_class(points, label), ".x", strict=True):
        panel.scatter(*class_points.T[:2], s=12, marker=marker, alpha=0.6, **style)
    panel.legend()
    return figure
