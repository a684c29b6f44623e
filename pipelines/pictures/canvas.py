"""What all the figures share."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure

CLASSES = {0: ("favourable", "#17548f"), 1: ("adverse", "#b4530a")}


def canvas(
    title: str, count: int = 1, across: int = 4, size: tuple[float, float] = (7, 4)
) -> tuple[Figure, list[Any]]:
    """A figure of so many panels, each of one size."""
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
    for own, (name, colour) in CLASSES.items():
        yield np.asarray(values, float)[np.asarray(label) == own], {"label": name, "color": colour}


def histograms(panel: Any, values: Any, label: Any, title: str) -> None:
    """Each class as shares of itself, without the outermost hundredth."""
    edges = np.histogram_bin_edges(
        [], 40, tuple(np.nanquantile(np.asarray(values, float), [0.005, 0.995]))
    )
    for own, style in by_class(values, label):
        panel.stairs(
            np.histogram(own, edges)[0] / max(len(own), 1), edges, fill=True, alpha=0.5, **style
        )
    panel.set(title=title, yticks=[])


def scatter(title: str, points: np.ndarray, label: Any) -> Figure:
    figure, (panel,) = canvas(title, size=(6, 5))
    for (own, style), marker in zip(by_class(points, label), ".x", strict=True):
        panel.scatter(*own.T[:2], s=12, marker=marker, alpha=0.6, **style)
    panel.legend()
    return figure
