"""`nightscore nightly`"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .. import pipelines
from . import options
from .audit import audit_lines
from .ingest import ingest_lines
from .score import score_lines
from .terminal import task_command
from .train import train_lines

if TYPE_CHECKING:
    from ..pipelines.nightly import NightSummary


def nightly(
    task: options.TaskName,
    paths: options.Paths,
    date: options.NewDate = None,
    replace: options.Replace = False,
    append: options.Append = False,
    allow_repeat: options.AllowRepeat = False,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Ingest, train if there is no model yet, score and audit."""
    with task_command("nightly", task, warehouse, overrides, as_json) as (loaded, outcome):
        chosen = pipelines.IngestOptions(date, replace, append, allow_repeat)
        summary = pipelines.run_night(loaded, paths, warehouse, chosen)
        outcome.tell(summary, night_lines(summary))
        outcome.breaches += summary.audit.breaches


def night_lines(summary: "NightSummary") -> Iterator[str]:
    yield from ingest_lines(summary.ingest)
    if summary.train:
        yield from train_lines(summary.train)
    yield from score_lines(summary.score)
    yield from audit_lines(summary.audit)
