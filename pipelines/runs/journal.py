"""The table `runs`. A run leaves a note while it works, so that even a killed one gets its row."""

import json
from datetime import UTC, date, datetime

from ...udfs.location import Location
from ..warehouse.store import Row, Store, among
from ..warehouse.tables import RUNS


def note_start(notes: Location, row: Row) -> None:
    with (notes / row["run_id"]).create() as stream:
        stream.write(json.dumps(row, default=datetime.isoformat).encode())


def note_end(notes: Location, run_id: str) -> None:
    (notes / run_id).remove_file()


def noted_runs(notes: Location) -> list[str]:
    return [file.base_name for file in notes.listing() if file.is_file]


def record_the_killed(notes: Location, store: Store) -> None:
    """Give each noted run its row, unless it has one. The caller holds the lock."""
    if not (left := [file for file in notes.listing() if file.is_file]):
        return
    recorded = store.rows(RUNS, among("run_id", (file.base_name for file in left)), ["run_id"])
    rows = []
    for file in left:
        if file.size and {"run_id": file.base_name} not in recorded:
            with (notes / file.base_name).open() as stream:
                row = json.loads(stream.read())
            row["started_at"] = datetime.fromisoformat(row["started_at"]).astimezone(UTC)
            rows.append(row | {"status": "killed"})
    if rows:
        store.write(RUNS, rows)
    for file in left:
        note_end(notes, file.base_name)


def latest_runs(store: Store, day: date) -> dict[str, Row]:
    """Return the latest run of each job that has worked on a batch."""
    rows = store.rows(RUNS, f"batch_date = '{day}'", ["job", "status", "started_at", "error"])
    return {row["job"]: row for row in sorted(rows, key=lambda row: row["started_at"])}
