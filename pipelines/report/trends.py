"""Plots the monitors' readings over the nights up to a report's date."""

from collections.abc import Callable, Iterator
from datetime import date
from typing import NamedTuple

from ..warehouse.store import Row, Store
from ..warehouse.tables import MONITORS
from .charts import Plot, Series
from .page import figure, percent


class Trend(NamedTuple):
    title: str
    baseline_name: str | None = None  # None draws no baseline
    format: Callable[[float], str] = figure


NIGHTS = 60
TRENDS = {  # by kind and metric
    ("batch", "row_count"): Trend("Records"),
    ("score", "flag_rate"): Trend("Share flagged", "at training", percent),
    ("score", "psi"): Trend("Drift of the score (PSI)"),
    ("quality", "roc_auc"): Trend("Real ROC AUC", "at training"),
    ("quality", "card_precision_at_k"): Trend("Share of the queue that was adverse", None, percent),
    ("quality", "amount_caught"): Trend("Amount caught by the queue", "all that was lost"),
}


def readings(store: Store, day: date) -> list[Row]:
    """Return the readings of the recent nights up to `day`. Those of features are `day`'s only."""
    nights = f"SELECT DISTINCT batch_date FROM t WHERE batch_date <= '{day}'"
    recent = f"{nights} ORDER BY 1 DESC LIMIT {NIGHTS}"
    first = min((row["batch_date"] for row in store.query(MONITORS, recent)), default=day)
    earlier = f"batch_date >= '{first}' AND batch_date < '{day}' AND kind != 'feature'"
    rows = store.rows(MONITORS, f"batch_date = '{day}' OR ({earlier})")
    return sorted(rows, key=lambda row: (row["batch_date"], row["subject"], row["metric"]))


def trend_plots(readings: list[Row]) -> Iterator[Plot]:
    """Yield a plot for each trend that has readings, once there are at least two nights."""
    if len({row["batch_date"] for row in readings}) < 2:
        return
    for (kind, metric), trend in TRENDS.items():
        rows = [row for row in readings if (row["kind"], row["metric"]) == (kind, metric)]
        values, baselines = _points(rows, "value"), _points(rows, "baseline")
        if not values:
            continue
        series = [Series("each night", values, "both")]
        if trend.baseline_name and baselines:
            series.append(Series(trend.baseline_name, baselines, "guide"))
        if any(row["judged_by"] for row in rows):
            series.append(Series("alarm", _points(rows, "judged_by"), "guide"))
        includes = (0.5, 1) if metric == "roc_auc" else (0,)
        yield Plot(trend.title, "night", "", series, trend.format, includes, is_by_night=True)


def _points(rows: list[Row], column: str) -> list[tuple[float, float]]:
    return [(row["batch_date"].toordinal(), row[column]) for row in rows if row[column] is not None]
