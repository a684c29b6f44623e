"""Which ingests make up each batch of records."""

import json
from dataclasses import dataclass
from datetime import date
from typing import Any

from ..errors import InputError, listed
from .store import Row, Store
from .tables import INGESTS, RECORDS


@dataclass(frozen=True)
class Batch:
    date: date
    files: tuple[Row, ...]  # its rows of `ingests`, oldest first
    rows: int

    @property
    def ingest_ids(self) -> list[str]:
        return list(dict.fromkeys(file["ingest_id"] for file in self.files))

    @property
    def cleaning(self) -> set[str]:
        return {file["cleaning"] for file in self.files}

    def defined_otherwise(self, definitions: dict[str, Any]) -> list[str]:
        """The columns that some of the records lack, or were cleaned for by another definition."""
        stored = [json.loads(text) for text in {file["definitions"] for file in self.files}]
        return [
            name
            for name, definition in definitions.items()
            if any(own.get(name) != definition for own in stored)
        ]

    def require(self, definitions: dict[str, Any]) -> None:
        if changed := self.defined_otherwise(definitions):
            raise InputError(
                f"The records of {self.date} were cleaned before the task gave "
                f"{listed(changed, 3)} its present definition. Ingest them again with --replace."
            )


def stored_batches(store: Store) -> dict[date, Batch]:
    """The batches in date order. An ingest counts once both `records` and `ingests` hold it."""
    sizes = {
        (part["batch_date"], part["ingest_id"]): part["rows"] for part in store.slices(RECORDS)
    }
    files: dict[date, list[Row]] = {}
    for file in sorted(store.rows(INGESTS, "content = 'records'"), key=lambda f: f["ingested_at"]):
        if (file["batch_date"], file["ingest_id"]) in sizes:
            files.setdefault(file["batch_date"], []).append(file)
    return {
        day: Batch(day, tuple(own), sum(sizes[day, id] for id in {f["ingest_id"] for f in own}))
        for day, own in sorted(files.items())
    }


def finished_batches(store: Store) -> dict[date, Batch]:
    """The batches, for a job that needs at least one."""
    if batches := stored_batches(store):
        return batches
    raise InputError(f"{store.folder} has no records yet. Run `nightscore ingest` first.")


def find_batch(store: Store, day: date | None) -> Batch:
    """The batch of one date, or the latest."""
    unfinished = _unfinished(store)
    batches = stored_batches(store) if unfinished else finished_batches(store)
    day = day or max(*batches, *unfinished, date.min)
    if day in unfinished:
        raise InputError(f"The ingest for {day} did not finish. Run it again first.")
    if day not in batches:
        raise InputError(
            f"There are no records for {day}. There are for {listed(reversed(batches))}."
        )
    return batches[day]


def label_feeds(store: Store) -> list[Row]:
    """The rows of `ingests` for the files of outcomes that came later."""
    return store.rows(
        INGESTS, "content = 'labels'", ["ingest_id", "batch_date", "source_file", "sha256"]
    )


def _unfinished(store: Store) -> set[date]:
    logged = store.rows(INGESTS, columns=["batch_date", "ingest_id"])
    finished = {(file["batch_date"], file["ingest_id"]) for file in logged}
    parts = ((part["batch_date"], part["ingest_id"]) for part in store.slices(RECORDS))
    return {day for day, id in parts if (day, id) not in finished}
