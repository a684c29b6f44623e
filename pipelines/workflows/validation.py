"""A validation, and then its page."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from ..report.validation import write_validation_page
from ..task import Task
from ..validate.job import ValidationSummary, run_validation
from ..warehouse.paths import Warehouse
from ..warehouse.store import task_store


def validate_model(
    task: Task,
    warehouse: Warehouse = None,
    version: int | None = None,
    first: date | None = None,
    last: date | None = None,
    by: Sequence[str] = (),
) -> ValidationSummary:
    """Validate one version, by default the champion, on a range of batches, by default all."""
    summary = run_validation(task, warehouse, version, first, last, by)
    return replace(summary, page=write_validation_page(task, task_store(task, warehouse), summary))
