"""The monitors of the nights up to a report's own."""

from collections.abc import Iterator
from datetime import date

from ..task import Task
from ..warehouse.store import Row, Store
from ..warehouse.tables import MONITORS
from .charts import Plot, Series
from .page import figure, percent

NIGHTS = 60
TRENDS = {  # by kind and metric: the title, the baseline's name, and how values are written
    ("batch", "row_count"): ("Records", None, figure),
    ("score", "flag_rate"): ("Share flagged", "at training", percent),
    ("score", "psi"): ("Drift of the score (PSI)", None, figure),
    ("quality", "roc_auc"): ("Real ROC AUC", "at training", figure),
    ("quality", "card_precision_at_k"): ("Share of the queue that was adverse", None, percent),
    ("quality", "amount_caught"): ("Amount caught by the queue", "all that was lost", figure),
}


def readings(store: Store, day: date) -> list[Row]:
    """Of features, only the day's own."""
    nights = f"SELECT DISTINCT batch_date FROM t WHERE batch_date <= '{day}'"
    recent = f"{nights} ORDER BY 1 DESC LIMIT {NIGHTS}"
    first = min((row["batch_date"] for row in store.query(MONITORS, recent)), default=day)
    earlier = f"batch_date >= '{first}' AND batch_date < '{day}' AND kind != 'feature'"
    rows = store.rows(MONITORS, f"batch_date = '{day}' OR ({earlier})")
    return sorted(rows, key=lambda row: (row["batch_date"], row["subject"], row["metric"]))


def trend_plots(task: Task, readings: list[Row]) -> Iterator[Plot]:
    """One night alone is no trend."""
    if len({row["batch_date"] for row in readings}) < 2:
        return
    for about, (title, baseline, label) in TRENDS.items():
        own = [row for row in readings if (row["kind"], row["metric"]) == about]
        if not (values := _points(own, "value")):
            continue
        series = [Series("each night", values, "both")]
        if baseline and (before := _points(own, "baseline")):
            series.append(Series(baseline, before, "guide"))
        if about == ("score", "psi"):
            series.append(
                Series("alarm", [(day, task.monitor.max_psi) for day, _ in values], "guide")
            )
        includes = (0.5, 1) if about[1] == "roc_auc" else (0,)
        yield Plot(title, "night", "", series, label, includes, is_by_night=True)


def _points(rows: list[Row], column: str) -> list[tuple[float, float]]:
    return [(row["batch_date"].toordinal(), row[column]) for row in rows if row[column] is not None]
