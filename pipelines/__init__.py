"""Every job as a function. Each is imported on first use, with only its own libraries."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import GateError, InputError, NightscoreError

if TYPE_CHECKING:
    from .audit.job import audit_batch
    from .audit.matches import write_matches
    from .draft.job import draft_task
    from .draft.roles import Roles
    from .ingest.job import ingest_files
    from .ingest.late_labels import ingest_labels
    from .ingest.options import IngestOptions
    from .maintain.job import maintain_tables
    from .monitor.job import monitor_batch
    from .queries.catalog import register_tables
    from .queries.explain import explain_decision
    from .queries.notices import write_notices
    from .queries.sample import sample_records
    from .queries.sql import query, query_frame
    from .queries.status import batch_status
    from .queries.tokens import token_for
    from .queue.job import review_queue
    from .report.job import write_report
    from .score.frame import score_frame
    from .score.job import batch_dates, score_batch
    from .score.loaded import load_model
    from .task import Task, load_task
    from .train.importing import import_model
    from .train.job import train_model
    from .train.revision import revise_model
    from .train.schedule import train_when
    from .train.versions import list_models, promote_model
    from .workflows.backfill import each_night
    from .workflows.demo.job import run_demo
    from .workflows.demo.samples import write_samples
    from .workflows.erase import erase_person
    from .workflows.export import export_model
    from .workflows.ingest_night import ingest_night
    from .workflows.nightly import run_night, run_nights
    from .workflows.rebuild import rebuild_history
    from .workflows.study import compare_recipes
    from .workflows.validation import validate_model

# Where a core is busy with other work, threads that spin while they wait slow fitting many times.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
# Arrow would hand each block's memory back to the system, and pay for new pages with the next.
os.environ.setdefault("MIMALLOC_PURGE_DELAY", "5000")

_MODULES = {
    "IngestOptions": "ingest.options",
    "Roles": "draft.roles",
    "Task": "task",
    "audit_batch": "audit.job",
    "batch_dates": "score.job",
    "batch_status": "queries.status",
    "compare_recipes": "workflows.study",
    "draft_task": "draft.job",
    "each_night": "workflows.backfill",
    "erase_person": "workflows.erase",
    "explain_decision": "queries.explain",
    "export_model": "workflows.export",
    "import_model": "train.importing",
    "ingest_files": "ingest.job",
    "ingest_labels": "ingest.late_labels",
    "ingest_night": "workflows.ingest_night",
    "list_models": "train.versions",
    "load_model": "score.loaded",
    "load_task": "task",
    "maintain_tables": "maintain.job",
    "monitor_batch": "monitor.job",
    "promote_model": "train.versions",
    "query": "queries.sql",
    "query_frame": "queries.sql",
    "rebuild_history": "workflows.rebuild",
    "register_tables": "queries.catalog",
    "review_queue": "queue.job",
    "revise_model": "train.revision",
    "run_demo": "workflows.demo.job",
    "run_night": "workflows.nightly",
    "run_nights": "workflows.nightly",
    "sample_records": "queries.sample",
    "score_batch": "score.job",
    "score_frame": "score.frame",
    "token_for": "queries.tokens",
    "train_model": "train.job",
    "train_when": "train.schedule",
    "validate_model": "workflows.validation",
    "write_matches": "audit.matches",
    "write_notices": "queries.notices",
    "write_report": "report.job",
    "write_samples": "workflows.demo.samples",
}
__all__ = [
    "GateError",
    "IngestOptions",
    "InputError",
    "NightscoreError",
    "Roles",
    "Task",
    "audit_batch",
    "batch_dates",
    "batch_status",
    "compare_recipes",
    "draft_task",
    "each_night",
    "erase_person",
    "explain_decision",
    "export_model",
    "import_model",
    "ingest_files",
    "ingest_labels",
    "ingest_night",
    "list_models",
    "load_model",
    "load_task",
    "maintain_tables",
    "monitor_batch",
    "promote_model",
    "query",
    "query_frame",
    "rebuild_history",
    "register_tables",
    "review_queue",
    "revise_model",
    "run_demo",
    "run_night",
    "run_nights",
    "sample_records",
    "score_batch",
    "score_frame",
    "token_for",
    "train_model",
    "train_when",
    "validate_model",
    "write_matches",
    "write_notices",
    "write_report",
    "write_samples",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
