"""Exports a queue as a sheet for reviewers. `ingest --labels` reads it back once filled in."""

from datetime import date
from pathlib import Path
from typing import NamedTuple, get_args

import pyarrow as pa

from ...udfs.cleaning.cells import clean
from ...udfs.cleaning.dates import DateOrder
from ...udfs.cleaning.rule import Rule, Spelling
from ...udfs.labels import REVIEW
from ..draft.sample import sample_table
from ..errors import InputError
from ..ingest.inputs import find_inputs
from ..ingest.review_sheets import OF_RECORD, reviewers_headers
from ..queries.export import export
from ..records.reason_text import reason_text
from ..task import Task
from ..task.columns import Source
from ..warehouse.store import Row
from .job import QueueSummary


class FilledIn(NamedTuple):
    """What reviewers have added to a sheet."""

    headers: list[str]
    cells: dict[tuple[str, ...], Row]  # those and the verdict, by the record's key


def write_sheet(task: Task, queue: QueueSummary, path: Path) -> int:
    """Write a row for each riskiest record, and return the row count.

    A sheet that is there already keeps its reviewers' columns, and what they wrote of this night.
    """
    filled = _filled_in(task, queue.batch_date, path)
    rows = [
        {
            "queue_rank": entry["rank"],
            "queue_update": "yes" if entry["is_update"] else "no",
            "queue_entity": entry["entity"],
            **{f"record_{name}": record[name] for name in OF_RECORD},
            "reasons": "; ".join(reason_text(task, reason) for reason in record["reasons"]),
            "batch_date": queue.batch_date,
            **dict(zip(task.record_key, record["key"], strict=True)),
            task.label.column: None,
            "source": REVIEW,
            **dict.fromkeys(filled.headers),
            **filled.cells.get(tuple(record["key"]), {}),
        }
        for entry in queue.entries
        for record in entry["riskiest"]
    ]
    return export(pa.Table.from_pylist(rows).to_reader(), path)


def _filled_in(task: Task, day: date, path: Path) -> FilledIn:
    names = ["queue_rank", "batch_date", "source", task.label.column, *task.record_key]
    try:
        sheet = sample_table(find_inputs([path], [])[0], Source(), names)  # pyright: ignore
        positions = {name: sheet.position(name) for name in names}
    except InputError:  # there is none, or it is no sheet of this task
        return FilledIn([], {})
    others = (name for at, name in enumerate(sheet.names) if at not in positions.values())
    headers = reviewers_headers(others)
    positions |= {header: sheet.names.index(header) for header in headers}
    table = pa.table({name: sheet.columns[at] for name, at in positions.items()})
    cells = {}
    for row, is_of_day in zip(table.to_pylist(), _is_day(table["batch_date"], day), strict=True):
        if is_of_day:
            row = {name: cell and cell.removeprefix("'") for name, cell in row.items()}
            key = tuple(row[name] for name in task.record_key)
            cells[key] = {name: row[name] for name in (task.label.column, *headers)}
    return FilledIn(headers, cells)


def _is_day(cells: pa.ChunkedArray, day: date) -> list[bool]:
    """A spreadsheet may have spelled the dates anew, with the day or the month first."""
    readings = (
        clean(cells.combine_chunks(), Rule("batch_date", "date"), Spelling(date_order=order))
        for order in get_args(DateOrder)
    )
    return [day in dates for dates in zip(*(r.values.to_pylist() for r in readings), strict=True)]
