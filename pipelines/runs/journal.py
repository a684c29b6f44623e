"""The table `runs`. A run leaves a note while it works, so that even a killed one gets its row."""

import json
from datetime import UTC, date, datetime

from ...udfs.location import Location
from ..warehouse.store import Row, Store, among
from ..warehouse.tables import RUNS


def note_start(notes: Location, row: Row) -> None:
    notes.make_folder()
    note = notes / row["run_id"]
    with note.filesystem.open_output_stream(note.path) as stream:
        stream.write(json.dumps(row, default=datetime.isoformat).encode())


def note_end(notes: Location, run_id: str) -> None:
    (notes / run_id).remove_file()


def record_the_killed(notes: Location, store: Store) -> None:
    """Whoever has the turn knows that all other notes are of runs that died."""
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
    """Of each job that has worked on a batch."""
    rows = store.rows(RUNS, f"batch_date = '{day}'", ["job", "status", "started_at", "error"])
    return {row["job"]: row for row in sorted(rows, key=lambda row: row["started_at"])}
