"""The one answer to "is this result current?".

Scores name the ingests that they were made from. Audits, monitors and queues name the batch's
latest ingest and its scores' model. A result is current while those are still the batch's.
"""

from collections.abc import Collection, Iterable
from datetime import date
from typing import Literal

from ..errors import InputError
from ..warehouse.registry import ModelCard
from ..warehouse.store import Row, Store, among
from ..warehouse.tables import MONITORS, SCORES, Table
from .batches import Batch

type State = Literal["current", "stale", "missing"]
# Its presence says that a batch's quality was measured with all the labels that it has now.
QUALITY_MARK = "labelled_rows"


def scored_models(store: Store, batches: Iterable[Batch]) -> dict[date, int | None]:
    """Give each batch that has scores their model, or None if some record now lacks its score."""
    by_date: dict[date, list[Row]] = {}
    for partition in store.partitions(SCORES):
        by_date.setdefault(partition["batch_date"], []).append(partition)
    versions = {}
    for batch in batches:
        if scores := by_date.get(batch.date):
            is_of_its_ingests = {part["ingest_id"] for part in scores} == {*batch.ingest_ids}
            is_whole = sum(part["rows"] for part in scores) >= batch.rows
            versions[batch.date] = (
                scores[0]["model_version"] if is_of_its_ingests and is_whole else None
            )
    return versions


def scoring_models(store: Store, batches: Iterable[Batch]) -> dict[date, int]:
    """Return the model of each batch that has been scored, and refuse stale scores."""
    versions = scored_models(store, batches)
    if stale := [day for day, version in versions.items() if not version]:
        raise InputError(
            f"The records of {stale[0]} have changed since they were scored. "
            "Run `nightscore score` first."
        )
    return {day: version for day, version in versions.items() if version}


def scoring_model(store: Store, batch: Batch) -> int:
    if versions := scoring_models(store, [batch]):
        return versions[batch.date]
    raise InputError(f"{batch.date} has no scores yet. Run `nightscore score` first.")


def made_from(batch: Batch, model_version: int | None) -> Row:
    """Return the columns by which a result names its sources."""
    return {
        "batch_date": batch.date,
        "ingest_id": batch.ingest_ids[-1],
        "model_version": model_version,
    }


def result_states(
    store: Store, table: Table, batches: Collection[Batch], where: str
) -> dict[date, State]:
    """Tell, for each batch, whether a table's rows that meet a condition are current."""
    versions = scored_models(store, batches)
    where = f"{among('batch_date', (batch.date for batch in batches))} AND {where}"
    stored: dict[date, list[Row]] = {}
    for row in store.rows(table, where, ["DISTINCT batch_date", "ingest_id", "model_version"]):
        stored.setdefault(row["batch_date"], []).append(row)

    def state(batch: Batch) -> State:
        if batch.date not in stored:
            return "missing"
        is_current = made_from(batch, versions.get(batch.date)) in stored[batch.date]
        return "current" if is_current else "stale"

    return {batch.date: state(batch) for batch in batches}


def mark_quality_stale(store: Store, days: Collection[date]) -> None:
    """Have these batches' quality measured again, because their labels or queues are changing."""
    marks = f"{among('batch_date', days)} AND metric = '{QUALITY_MARK}'"
    if store.rows(MONITORS, marks, ["batch_date"]):
        store.write(MONITORS, [], replacing=marks)


def trained_on_sql(model: ModelCard, batches: Iterable[Batch]) -> str | None:
    """Write SQL for the records that a model's sample was drawn from, if the batches have any."""
    trained = []
    for batch in batches:
        if trained_on := model.ingests.get(str(batch.date)):
            # Rows appended since are new. A batch replaced since may hold the same people.
            ingests = set(trained_on) & set(batch.ingest_ids) or batch.ingest_ids
            trained += [f"{batch.date} {id}" for id in ingests]
    return among("concat_ws(' ', batch_date, ingest_id)", trained) if trained else None


def seen_in_training_sql(model: ModelCard, batches: Iterable[Batch]) -> str | None:
    """Do the same for the records that it could learn from."""
    if is_trained_on := trained_on_sql(model, batches):
        return f"coalesce({model.split['seen']}, false) AND {is_trained_on}"
    return None
