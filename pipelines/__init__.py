"""Every job as a function. Each is imported on first use, with only its own libraries."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import GateError, InputError, NightscoreError

if TYPE_CHECKING:
    from .audit.job import audit_batch
    from .compare.job import compare_recipes
    from .demo.job import run_demo
    from .draft.draft import Roles
    from .draft.job import draft_task
    from .ingest.claims import IngestOptions
    from .ingest.job import ingest_files
    from .ingest.late_labels import ingest_labels
    from .models import list_models, promote_model
    from .nightly import run_night
    from .score.frame import score_frame
    from .score.job import score_batch
    from .sql import query
    from .task import Task, load_task
    from .train.job import train_model

_MODULES = {
    "IngestOptions": "ingest.claims",
    "Roles": "draft.draft",
    "Task": "task",
    "audit_batch": "audit.job",
    "compare_recipes": "compare.job",
    "draft_task": "draft.job",
    "ingest_files": "ingest.job",
    "ingest_labels": "ingest.late_labels",
    "list_models": "models",
    "load_task": "task",
    "promote_model": "models",
    "query": "sql",
    "run_demo": "demo.job",
    "run_night": "nightly",
    "score_batch": "score.job",
    "score_frame": "score.frame",
    "train_model": "train.job",
}
__all__ = [
    "GateError",
    "IngestOptions",
    "InputError",
    "NightscoreError",
    "Roles",
    "Task",
    "audit_batch",
    "compare_recipes",
    "draft_task",
    "ingest_files",
    "ingest_labels",
    "list_models",
    "load_task",
    "promote_model",
    "query",
    "run_demo",
    "run_night",
    "score_batch",
    "score_frame",
    "train_model",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
