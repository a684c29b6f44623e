"""A study, and then its page."""

from dataclasses import replace
from datetime import date
from pathlib import Path

from ..compare.job import CompareSummary, run_study
from ..report.study import write_study_page
from ..task import Task
from ..warehouse.paths import Warehouse
from ..warehouse.store import task_store


def compare_recipes(
    task: Task,
    warehouse: Warehouse = None,
    study: str | Path | None = None,
    as_of: date | None = None,
) -> CompareSummary:
    """Run a study's recipes, by default those of the task's own study, on the same folds."""
    summary = run_study(task, warehouse, study, as_of)
    return replace(summary, page=write_study_page(task, task_store(task, warehouse), summary))
