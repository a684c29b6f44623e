"""The table `batches`: whether each date's results are there, and are those of its records.

A job marks a date as changing before it touches it, so a crash can never leave it looking complete.
"""

from collections.abc import Collection
from datetime import date

from ..warehouse.store import Row, Store, among
from ..warehouse.tables import AUDITS, BATCHES, MONITORS, Table
from .batches import Batch, scored_models, stored_batches, unfinished

CHANGING = "changing"


def mark_changing(store: Store, days: Collection[date]) -> None:
    """A date that is not listed yet is not complete either, and needs no mark."""
    if rows := store.rows(BATCHES, among("batch_date", days)):
        marks = dict.fromkeys(("scores", "audit", "monitors"), CHANGING) | {"is_complete": False}
        store.write(BATCHES, [row | marks for row in rows], replacing=among("batch_date", days))


def refresh(
    store: Store,
    day: date | None,
    is_audited: bool,
    stale_history: Collection[date] | None,
    run_id: str,
) -> None:
    """Work out one date's state afresh, and that of any that is unlisted or may have changed.

    `stale_history` is None if the task has no history.
    """
    listed = {row["batch_date"]: row for row in store.rows(BATCHES)}
    half_written = unfinished(store)

    def history(own: date) -> str | None:
        return None if stale_history is None else "stale" if own in stale_history else "current"

    def may_have_changed(own: date) -> bool:
        row = listed.get(own)
        return own == day or not row or row["scores"] == CHANGING or row["history"] != history(own)

    batches = [
        batch
        for own, batch in stored_batches(store).items()
        if own not in half_written and may_have_changed(own)
    ]
    versions = scored_models(store, batches)
    audits = _states(
        store, AUDITS, batches, versions, "segmenting = 'all' AND first_date = batch_date"
    )
    monitors = _states(store, MONITORS, batches, versions, "kind = 'batch'")
    rows = []
    for batch in batches:
        scores = (
            "missing"
            if batch.date not in versions
            else "current"
            if versions[batch.date]
            else "stale"
        )
        audit = audits[batch.date] if is_audited else None
        row = {
            "batch_date": batch.date,
            "is_complete": {scores, audit, history(batch.date)} <= {"current", None},
            "history": history(batch.date),
            "scores": scores,
            "audit": audit,
            "monitors": monitors[batch.date],
            "records": batch.rows,
            "ingest_id": batch.ingest_ids[-1],
            "model_version": versions.get(batch.date),
        }
        if not row.items() <= listed.get(batch.date, {}).items():
            rows.append(row | {"run_id": run_id})
    if rows:
        store.write(
            BATCHES, rows, replacing=among("batch_date", (row["batch_date"] for row in rows))
        )


def _states(
    store: Store, table: Table, batches: list[Batch], versions: dict[date, int | None], where: str
) -> dict[date, str]:
    where = f"{among('batch_date', (batch.date for batch in batches))} AND {where}"
    made: dict[date, list[Row]] = {}
    for row in store.rows(table, where, ["DISTINCT batch_date", "ingest_id", "model_version"]):
        made.setdefault(row["batch_date"], []).append(row)

    def state(batch: Batch) -> str:
        sources = {(row["ingest_id"], row["model_version"]) for row in made.get(batch.date, ())}
        is_current = (batch.ingest_ids[-1], versions.get(batch.date)) in sources
        return "current" if is_current else "stale" if sources else "missing"

    return {batch.date: state(batch) for batch in batches}
