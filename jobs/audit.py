"""`nightscore audit`"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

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
    first: options.FirstDate = None,
    last: options.LastDate = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="Audit each value of this column. May be repeated."),
    ] = None,
    lender: Annotated[
        str | None, typer.Option(metavar="LEI", help="For HMDA: compare it with its peers.")
    ] = None,
    proxies: Annotated[
        bool, typer.Option("--proxies", help="Also measure proxies and counterfactuals.")
    ] = False,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Compare protected groups' flags and observed outcomes."""
    options.check_range(date, first, last)
    if proxies:
        overrides = [*(overrides or ()), "audit.proxies=true"]
    with task_command("audit", task, warehouse, overrides, as_json) as (loaded, outcome):
        summary = pipelines.audit_batch(
            loaded, warehouse, last or date, by=by or (), first_day=first, lender=lender
        )
        outcome.tell(summary, audit_lines(summary))
        outcome.breaches += summary.breaches


def audit_lines(summary: AuditSummary) -> Iterator[str]:
    if not summary.attributes:
        yield f"Audit     {' '.join(summary.notes)}"
        return
    dates = " to ".join(map(str, sorted({summary.first_date, summary.batch_date})))
    segments = "" if summary.segmenting == "all" else f" ({summary.segmenting})"
    yield f"Audit     {dates}{segments}: by {', '.join(summary.attributes)}"
    counts = [
        f"{summary.statuses[status]} {words}"
        for status, words in STATUS_WORDS.items()
        if status in summary.statuses
    ]
    findings = [f"Needs review: {finding.sentence}" for finding in summary.findings[:SHOWN]]
    more = ["The report and the table audits have the rest."] if summary.findings[SHOWN:] else []
    checks = f"Checks: {', '.join(counts)}" if counts else "Observed rates only, with no limit."
    yield from details([checks, *findings, *more, *summary.notes])
