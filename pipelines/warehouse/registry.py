"""The stored models, and which of them is the champion."""

import json
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from ..errors import InputError, listed
from ..task import Task
from ..task.load import validated
from .migrations import migrate_scorer
from .store import Row, Store
from .tables import MODELS, RULE_LISTS

if TYPE_CHECKING:
    from ...udfs.scorer import Scorer

FIRST_BATCH = "first_batch"  # in a baseline that is not from training: the date that it is from


@dataclass(frozen=True)
class ModelCard:
    """A row of `models`, without its bulky columns."""

    model_version: int
    is_champion: bool
    promoted_at: datetime | None
    trained_at: datetime
    night: date | None
    is_scheduled: bool
    model_name: str
    mitigation: str
    group_at_decision: str | None
    threshold: float
    threshold_on: str
    protected_features: list[str]
    metrics: dict[str, Any]
    challenge: dict[str, Any] | None
    sample: dict[str, Any]
    split: dict[str, Any]
    ingests: dict[str, list[str]]
    definitions: dict[str, Any]
    revised_from: int | None

    @property
    def fitted_version(self) -> int:
        return self.revised_from or self.model_version


def model_cards(store: Store) -> list[ModelCard]:
    rows = store.rows(MODELS, columns=[field.name for field in fields(ModelCard)])
    return sorted(
        (ModelCard(**row) for row in map(_decoded, rows)), key=lambda card: card.model_version
    )


def model_row(store: Store, version: int) -> Row:
    """Return all of a version's columns, as `add_model` takes them."""
    return _decoded(store.rows(MODELS, f"model_version = {version:d}")[0])


def _decoded(row: Row) -> Row:
    return {n: json.loads(v or "null") if n in MODELS.json_columns else v for n, v in row.items()}


def find_model(store: Store, version: int | None = None) -> ModelCard:
    """One version, or the champion."""
    if not (cards := model_cards(store)):
        raise InputError(f"{store.folder} has no model yet. Run `nightscore train` first.")
    for card in cards:
        if card.is_champion if version is None else card.model_version == version:
            return card
    versions = listed(card.model_version for card in reversed(cards))
    raise InputError(f"There is no model version {version}. There are: {versions}.")


def load_scorer(store: Store, version: int) -> Scorer:
    from ...udfs.scorer_format import scorer_from_bytes  # listing models needs no Numba

    (model,) = store.rows(MODELS, f"model_version = {version:d}", ["scorer"])
    return scorer_from_bytes(model["scorer"], migrate_scorer)


def model_detail(store: Store, version: int, column: str) -> Any:
    """One of the JSON columns that a card leaves out."""
    return json.loads(
        store.rows(MODELS, f"model_version = {version:d}", [column])[0][column] or "null"
    )


def model_task(store: Store, version: int) -> Task:
    """Return the task that a version was stored with, which holds its policy."""
    return validated(Task, model_detail(store, version, "task"), f"Model {version}")


def stored_task(task: Task) -> Row:
    """Return a task as `models` holds it: without Spark's settings, which may have secrets."""
    return task.model_dump(mode="json", exclude={"spark"})


def add_model(store: Store, columns: Row, lists: pa.Table | None = None) -> int:
    """Store the next version, with any rows of `rule_lists`. A task's first is its champion."""
    version = max((card.model_version for card in model_cards(store)), default=0) + 1
    of_version = f"model_version = {version}"
    if lists:
        count, today = len(lists), datetime.now(UTC).date()
        lists = lists.append_column("model_version", pa.repeat(version, count)).append_column(
            "stored_on", pa.repeat(today, count)
        )
    if lists or store.rows(RULE_LISTS, of_version, ["DISTINCT rule"]):  # as a killed run left them
        store.write(RULE_LISTS, lists or [], replacing=of_version)
    row = {name: json.dumps(v) if name in MODELS.json_columns else v for name, v in columns.items()}
    row |= {"model_version": version, "is_champion": version == 1}
    store.write(MODELS, [row | {"promoted_at": datetime.now(UTC) if version == 1 else None}])
    return version


def set_baseline(store: Store, version: int, baseline: Row) -> None:
    chosen = f"model_version = {version:d}"
    (model,) = store.rows(MODELS, chosen)
    store.write(MODELS, [model | {"baseline": json.dumps(baseline)}], replacing=chosen)


def set_champion(store: Store, version: int) -> None:
    if not find_model(store, version).is_champion and (delta := store.open(MODELS)):
        chosen = f"model_version = {version:d}"
        now = f"CAST('{datetime.now(UTC).isoformat()}' AS TIMESTAMP)"
        promoted_at = f"CASE WHEN {chosen} THEN {now} ELSE promoted_at END"
        store.check_lock()
        delta.update(
            {"is_champion": chosen, "promoted_at": promoted_at},
            predicate=f"is_champion OR {chosen}",
        )
        store.note_written(MODELS)
