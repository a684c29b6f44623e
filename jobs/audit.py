"""`nightscore audit`"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .. import pipelines
from . import options
from .terminal import details, task_command

if TYPE_CHECKING:
    from ..pipelines.audit.job import AuditSummary

SHOWN = 10
STATUS_WORDS = {
    "fail": "need review",
    "inconclusive": "inconclusive",
    "insufficient_data": "with too few rows",
    "pass": "pass",
}


def audit(
    task: options.TaskName,
    date: options.StoredDate = None,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Compare protected groups' flags and observed outcomes."""
    with task_command("audit", task, warehouse, overrides, as_json) as (loaded, outcome):
        summary = pipelines.audit_batch(loaded, warehouse, date)
        outcome.tell(summary, audit_lines(summary))


def audit_lines(summary: "AuditSummary") -> Iterator[str]:
    if not summary.attributes:
        yield f"Audit     {' '.join(summary.notes)}"
        return
    yield f"Audit     {summary.batch_date}: by {', '.join(summary.attributes)}"
    counts = [
        f"{summary.statuses[s]} {w}" for s, w in STATUS_WORDS.items() if s in summary.statuses
    ]
    findings = [
        f"Needs review: {m.subject}, {m.attribute} {m.group_name} against {m.reference_group}: "
        f"{m.metric.replace('_', ' ')} {m.value:.3f} ({m.ci_low:.3f} to {m.ci_high:.3f})"
        for m in summary.findings[:SHOWN]
    ]
    checks = f"Checks: {', '.join(counts)}" if counts else "Observed rates only, with no limit."
    yield from details([checks, *findings, *summary.notes])
