"""Exports a queue as a sheet for reviewers. `ingest --labels` reads it back once filled in."""

from pathlib import Path

import pyarrow as pa

from ...udfs.labels import REVIEW
from ..queries.export import export
from ..task import Task
from .job import QueueSummary
from .wording import reason_text

SHOWN = "time", "amount", "probability", "expected_loss"


def write_sheet(task: Task, queue: QueueSummary, path: Path) -> int:
    """Write a row for each riskiest record, with an empty verdict, and return the row count."""
    rows = [
        {"queue_rank": entry["rank"], "queue_entity": entry["entity"]}
        | {f"record_{name}": record[name] for name in SHOWN}
        | {
            "reasons": "; ".join(map(reason_text, record["reasons"])),
            "batch_date": queue.batch_date,
        }
        | dict(zip(task.record_key, record["key"], strict=True))
        | {task.label.column: None, "source": REVIEW}
        for entry in queue.entries
        for record in entry["riskiest"]
    ]
    return export(pa.Table.from_pylist(rows).to_reader(), path)
