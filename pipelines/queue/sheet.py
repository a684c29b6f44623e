"""A queue as a sheet for reviewers, which `ingest --labels` takes back once it is filled in."""

from pathlib import Path

import pyarrow as pa

from ..queries.export import export
from ..records.labels import REVIEW
from ..task import Task
from .job import QueueSummary
from .wording import reason_text

SHOWN = "time", "amount", "probability", "expected_loss"


def write_sheet(task: Task, queue: QueueSummary, path: Path) -> int:
    """A row for each of the riskiest records, with an empty cell for its verdict."""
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
