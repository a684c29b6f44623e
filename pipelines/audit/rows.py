"""The rows that an audit covers: some batches' records, with their labels and any scores."""

from collections.abc import Sequence
from datetime import date

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from ..errors import InputError, listed
from ..expressions import narrowed
from ..labels import labelled_records
from ..run import Run
from ..warehouse import large
from ..warehouse.batches import Batch, find_batch, stored_batches
from ..warehouse.store import Store, among
from ..warehouse.tables import SCORES

SCORED = {
    "probability": "double",
    "flag": "int",
    "seen_in_training": "boolean",
    "model_version": "int",
}


def audited_batches(store: Store, first: date | None, last: date | None) -> list[Batch]:
    if not first:
        return [find_batch(store, last)]
    days = list(stored_batches(store))
    if not (within := [day for day in days if first <= day <= (last or date.max)]):
        raise InputError(f"No batch lies in that range. There are: {listed(reversed(days))}.")
    return [find_batch(store, day) for day in within]


def scoring_models(store: Store, batches: Sequence[Batch]) -> dict[date, int]:
    """The model of each batch that has been scored."""
    slices, found = store.slices(SCORES), {}
    for batch in batches:
        if scored := [part for part in slices if part["batch_date"] == batch.date]:
            if {part["ingest_id"] for part in scored} != set(batch.ingest_ids):
                raise InputError(
                    f"The records of {batch.date} have changed since they were scored. "
                    "Run `nightscore score` first."
                )
            found[batch.date] = scored[0]["model_version"]
    return found


def audited_rows(
    run: Run, batches: Sequence[Batch], scored: Sequence[date], as_of: date
) -> DataFrame:
    rows = narrowed(labelled_records(run, batches, as_of), run.task.audit.where, "audit.where")
    if not scored:
        return rows.withColumns({name: F.lit(None).cast(type) for name, type in SCORED.items()})
    identity = ["batch_date", "ingest_id", *run.task.record_key]
    scores = large.read(run.spark, run.store, SCORES).where(among("batch_date", scored))
    return rows.join(scores.select(*identity, *SCORED), identity, "left")
