"""`nightscore monitor`"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .. import pipelines
from . import options
from .terminal import details, task_command

if TYPE_CHECKING:
    from ..pipelines.monitor.job import MonitorSummary

SHOWN = 10
STATUS_WORDS = {
    "fail": "raised an alarm",
    "warn": "to watch",
    "insufficient_data": "with no baseline",
    "pass": "pass",
}


def monitor(
    task: options.TaskName,
    date: options.StoredDate = None,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Check a scored batch for drift, and measure the batches whose labels have matured."""
    with task_command("monitor", task, warehouse, overrides, as_json) as (loaded, outcome):
        summary = pipelines.monitor_batch(loaded, warehouse, date)
        outcome.tell(summary, monitor_lines(summary))
        outcome.breaches += summary.breaches


def monitor_lines(summary: MonitorSummary) -> Iterator[str]:
    counts = [
        f"{summary.statuses[status]} {words}"
        for status, words in STATUS_WORDS.items()
        if status in summary.statuses
    ]
    yield f"Monitors  {summary.batch_date}: {', '.join(counts)}"
    yield from details(f"Alarm: {alarm}" for alarm in summary.alarms[:SHOWN])
    if more := len(summary.alarms[SHOWN:]):
        yield from details([f"The table monitors has {more:,} more."])
    if summary.matured:
        days = " to ".join(map(str, sorted({min(summary.matured), max(summary.matured)})))
        yield from details([f"Real quality was measured for {days}."])
    yield from details(summary.notes)
