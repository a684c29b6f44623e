"""`nightscore nightly`"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .. import pipelines
from . import options
from .audit import audit_lines
from .ingest import ingest_lines
from .monitor import monitor_lines
from .report import report_lines
from .review_queue import queue_lines
from .score import score_lines
from .terminal import task_command, tell_nights
from .train import train_lines

if TYPE_CHECKING:
    from ..pipelines.workflows.nightly import NightSummary


def nightly(
    task: options.TaskName,
    paths: options.Paths = None,
    date: options.NewDate = None,
    first: options.FirstDate = None,
    last: options.LastDate = None,
    replace: options.Replace = False,
    append: options.Append = False,
    allow_repeat: options.AllowRepeat = False,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Ingest, train if there is no model yet, score, audit, queue, monitor, retrain, and report."""
    options.check_range(date, first, last)
    with task_command("nightly", task, warehouse, overrides, as_json) as (loaded, outcome):
        ingest_options = pipelines.IngestOptions(date, replace, append, allow_repeat)
        if not first:
            summary = pipelines.run_night(loaded, paths, warehouse, ingest_options)
            outcome.tell(summary, night_lines(summary))
            outcome.breaches += summary.breaches
            return
        nights = pipelines.run_nights(loaded, paths, first, last, warehouse, ingest_options)
        tell_nights(outcome, nights, night_lines)


def night_lines(summary: NightSummary) -> Iterator[str]:
    yield from ingest_lines(summary.ingest)
    if summary.train:
        yield from train_lines(summary.train)
    yield from score_lines(summary.score)
    yield from audit_lines(summary.audit)
    if summary.queue:
        yield from queue_lines(summary.queue)
    yield from monitor_lines(summary.monitor)
    if summary.retrain:
        yield from train_lines(summary.retrain)
    if summary.report:
        yield from report_lines(summary.report)
