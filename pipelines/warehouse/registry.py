"""The stored models, and which of them is the champion."""

import json
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Any

from ..errors import InputError, listed
from .migrations import migrate_scorer
from .store import Row, Store
from .tables import MODELS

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


def model_cards(store: Store) -> list[ModelCard]:
    rows = store.rows(MODELS, columns=[field.name for field in fields(ModelCard)])
    decoded: list[Row] = [
        {
            name: json.loads(value or "null") if name in MODELS.json_columns else value
            for name, value in row.items()
        }
        for row in rows
    ]
    return sorted((ModelCard(**row) for row in decoded), key=lambda card: card.model_version)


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


def add_model(store: Store, columns: Row) -> int:
    """Store the next version. A task's first is its champion."""
    version = max((card.model_version for card in model_cards(store)), default=0) + 1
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
