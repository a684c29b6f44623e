"""Which ingests make up each batch of records."""

import json
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Any

from ..errors import InputError, listed
from ..warehouse.migrations import comparable
from ..warehouse.store import Row, Store
from ..warehouse.tables import INGESTS, RECORDS, SCORES


@dataclass(frozen=True)
class Batch:
    date: date
    files: tuple[Row, ...] = field(compare=False)  # its rows of `ingests`, oldest first
    rows: int

    @property
    def ingest_ids(self) -> list[str]:
        return list(dict.fromkeys(file["ingest_id"] for file in self.files))

    @property
    def origin_ids(self) -> set[str]:
        """Its ingests, and those that held the same rows before a rebuild."""
        before = (id for file in self.files for id in json.loads(file["rebuilt_from"] or "[]"))
        return {*self.ingest_ids, *before}

    @property
    def cleaning(self) -> set[str]:
        return {file["cleaning"] for file in self.files}

    @property
    def follows_source(self) -> bool:
        """Tell whether it is the task's table or query for its date, and may change with that."""
        return all(file["setting"] for file in self.files)

    def defined_otherwise(self, definitions: dict[str, Any]) -> list[str]:
        """List the columns that some of the records lack, or hold under another definition."""
        stored = [json.loads(text) for text in {file["definitions"] for file in self.files}]
        return [
            name
            for name, definition in definitions.items()
            if any(_differ(cleaned_by.get(name), definition) for cleaned_by in stored)
        ]

    def require(self, definitions: dict[str, Any]) -> None:
        if changed := self.defined_otherwise(definitions):
            raise InputError(
                f"The records of {self.date} were cleaned before the task gave "
                f"{listed(changed, 3)} its present definition. Ingest them again with --replace"
                " or, for a derived column or a history feature, run `nightscore rebuild`."
            )


def _differ(stored: Any, definition: Any) -> bool:
    return stored != definition and comparable(stored) != comparable(definition)


def today() -> date:
    return datetime.now(UTC).date()


def stored_batches(store: Store) -> dict[date, Batch]:
    """Return the batches in date order. An ingest counts once `records` and `ingests` hold it."""
    sizes = {
        (part["batch_date"], part["ingest_id"]): part["rows"] for part in store.partitions(RECORDS)
    }
    files: dict[date, list[Row]] = {}
    for file in sorted(store.rows(INGESTS, "content = 'records'"), key=lambda f: f["ingested_at"]):
        if (file["batch_date"], file["ingest_id"]) in sizes:
            files.setdefault(file["batch_date"], []).append(file)
    return {
        day: Batch(
            day, tuple(logged), sum(sizes[day, id] for id in {f["ingest_id"] for f in logged})
        )
        for day, logged in sorted(files.items())
    }


def finished_batches(store: Store) -> dict[date, Batch]:
    """Return the batches, for a job that needs at least one."""
    if batches := stored_batches(store):
        return batches
    raise InputError(f"{store.folder} has no records yet. Run `nightscore ingest` first.")


def find_batch(store: Store, day: date | None) -> Batch:
    """Return the batch of one date, or the latest."""
    half_written = unfinished(store)
    batches = stored_batches(store) if half_written else finished_batches(store)
    day = day or max(*batches, *half_written, date.min)
    if day in half_written:
        raise InputError(f"The ingest for {day} did not finish. Run it again first.")
    if day not in batches:
        raise InputError(
            f"There are no records for {day}. There are for {listed(reversed(batches))}."
        )
    return batches[day]


def batches_between(store: Store, first: date, last: date | None) -> list[Batch]:
    batches = finished_batches(store)
    if days := sorted(day for day in unfinished(store) if first <= day <= (last or date.max)):
        find_batch(store, days[0])  # refuses it
    if not (within := [b for day, b in batches.items() if first <= day <= (last or date.max)]):
        raise InputError(f"No batch lies in that range. There are: {listed(reversed(batches))}.")
    return within


def flag_count(store: Store, day: date) -> int:
    return store.rows(SCORES, f"batch_date = '{day}'", ["sum(flag) AS n"])[0]["n"]


def label_feeds(store: Store) -> list[Row]:
    """Return the rows of `ingests` for the files of late outcomes, verdicts among them."""
    columns = (
        "ingest_id",
        "batch_date",
        "content",
        "source_file",
        "sha256",
        "first_time",
        "last_time",
    )
    return store.rows(INGESTS, "content IN ('labels', 'reviews')", columns)


def expired_files(store: Store) -> list[Row]:
    """Return the rows of `ingests` for the batches that retention has removed."""
    return store.rows(INGESTS, "content = 'expired'")


def unfinished(store: Store) -> set[date]:
    """Return the dates with records from an ingest that died before it was logged."""
    logged = store.rows(INGESTS, columns=["batch_date", "ingest_id"])
    finished = {(file["batch_date"], file["ingest_id"]) for file in logged}
    parts = ((part["batch_date"], part["ingest_id"]) for part in store.partitions(RECORDS))
    return {day for day, id in parts if (day, id) not in finished}
