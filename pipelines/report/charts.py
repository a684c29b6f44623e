"""Computes the geometry of a chart, which templates/charts.html draws as SVG."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from .page import figure

LEFT, RIGHT, TOP, BOTTOM = 52, 344, 10, 196  # of the plot, in a view of 360 by 240
Point = Sequence[float]


@dataclass(frozen=True)
class Axis:
    ticks: list[float]
    start: float
    end: float
    label: Callable[[float], str] = figure

    @classmethod
    def over(cls, values: Sequence[float], start: float, end: float, label: Any = figure) -> Axis:
        """Return an axis with round ticks, the outer two of which enclose all the values."""
        low, high = min(values), max(values)
        rough = ((high - low) or abs(high) or 1) / 4
        power = 10 ** math.floor(math.log10(rough))
        step = min(size * power for size in (1, 2, 2.5, 5, 10) if size * power >= 0.999 * rough)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        ticks = [round(multiple * step, 12) for multiple in range(first, max(last, first + 1) + 1)]
        return cls(ticks, start, end, label)

    def at(self, value: float) -> float:
        """Return the coordinate of a value, clamped to the axis."""
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + min(max(share, 0), 1) * (self.end - self.start), 1)


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[Point]
    style: str = "line"  # or `dots`, `both`, `guide` for a limit, or `named` for one labelled dot


@dataclass(frozen=True)
class Plot:
    title: str
    x_title: str
    y_title: str
    series: Sequence[Series]
    y_label: Callable[[float], str] = figure
    y_includes: Sequence[float] = (0,)
    is_by_night: bool = False  # x is then a date's ordinal

    @cached_property
    def x(self) -> Axis:
        values = [x for series in self.series for x, _ in series.points]
        if not self.is_by_night:
            return Axis.over(values, LEFT, RIGHT)
        first, last = int(min(values)), int(max(values))
        if last > first:
            ticks = sorted({first, (first + last) // 2, last})
        else:
            ticks = [first - 1, first, first + 1]
        return Axis(
            [*ticks], LEFT + 10, RIGHT - 10, lambda day: f"{date.fromordinal(int(day)):%m-%d}"
        )

    @cached_property
    def y(self) -> Axis:
        values = [y for series in self.series for _, y in series.points]
        return Axis.over([*values, *self.y_includes], BOTTOM, TOP, self.y_label)

    def path(self, series: Series) -> str:
        return " ".join(f"{self.x.at(x)},{self.y.at(y)}" for x, y in series.points)


def curve_plots(curves: dict[str, dict[str, list[Point]]]) -> list[Plot]:
    """Return the ROC, precision-recall and calibration plots of the named models' curves."""
    if not curves:
        return []

    def series(kind: str, style: str = "line") -> list[Series]:
        return [Series(name, points[kind], style) for name, points in curves.items()]

    calibration = series("calibration", "both")
    top = max(value for curve in calibration for point in curve.points for value in point)
    chance = Series("chance", [(0, 0), (1, 1)], "guide")
    exact = Series("exact", [(0, 0), (top, top)], "guide")
    return [
        Plot("ROC curve", "false positive rate", "recall", [*series("roc"), chance]),
        Plot(
            "Precision and recall",
            "recall",
            "precision",
            series("precision_recall"),
            y_includes=(0, 1),
        ),
        Plot("Calibration", "mean probability", "adverse rate", [*calibration, exact]),
    ]
