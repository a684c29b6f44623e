"""Reads one night's counts, scores and riskiest rows from the tables, without a JVM."""

from dataclasses import dataclass
from itertools import pairwise

from ..records.batches import Batch
from ..records.reason_text import reason_text
from ..task import Task
from ..warehouse.registry import ModelCard
from ..warehouse.store import Row, Store, among
from ..warehouse.tables import QUEUE, REJECTS, SCORES

EDGES = 0, 0.001, 0.01, 0.05, 0.2, 0.5, 1
SHOWN = 10
HIDDEN = "(not shown)"


@dataclass(frozen=True)
class Scores:
    bands: list[Row]  # each with a `name`, and its sums
    flagged: int
    seen: int
    expected_loss: float | None
    flagged_loss: float | None
    riskiest: list[Row]


def rejects(store: Store, batch: Batch) -> list[Row]:
    """Count the rejects by column and reason. Cells are left out, since any could be protected."""
    return store.query(
        REJECTS,
        f"SELECT column_name, reason, count(*) AS n FROM t WHERE batch_date = '{batch.date}' "
        f"AND {among('ingest_id', batch.origin_ids)} GROUP BY 1, 2 ORDER BY n DESC, 1, 2",
    )


def scores(store: Store, task: Task, batch: Batch, model: ModelCard) -> Scores:
    """Return the batch's totals by probability band, and its riskiest flagged records."""
    stored, from_batch = store.schema(SCORES).names, f"FROM t WHERE batch_date = '{batch.date}'"
    loss = "expected_loss" if "expected_loss" in stored else "CAST(NULL AS double)"
    band_index = " + ".join(f"CAST(probability >= {edge} AS int)" for edge in EDGES[1:-1])
    sums = "count(*) AS n, sum(flag) AS flagged, sum(CAST(seen_in_training AS int)) AS seen"
    sums += f", sum({loss}) AS loss, sum({loss} * flag) AS flagged_loss"
    bands = store.query(
        SCORES, f"SELECT {band_index} AS band, {sums} {from_batch} GROUP BY 1 ORDER BY 1"
    )
    names = [f"{100 * low:g}% to {100 * high:g}%" for low, high in pairwise(EDGES)]
    risk = [name for name in ("expected_loss", "probability", "anomaly_score") if name in stored]
    key = [f'"{name}"' for name in task.record_key]
    order = ", ".join([*(f"{name} DESC NULLS LAST" for name in risk), *key])
    shown = ", ".join([*key, *risk, "reasons"])
    riskiest = store.query(
        SCORES, f"SELECT {shown} {from_batch} AND flag = 1 ORDER BY {order} LIMIT {SHOWN}"
    )

    def total(name: str) -> float | None:
        known = [band[name] for band in bands if band[name] is not None]
        return sum(known) if known else None

    def record_name(row: Row) -> str:
        return ", ".join(_unless_protected(task, name, row[name]) for name in task.record_key)

    return Scores(
        bands=[band | {"name": names[band["band"]]} for band in bands if band["band"] is not None],
        flagged=int(total("flagged") or 0),
        seen=int(total("seen") or 0),
        expected_loss=total("loss"),
        flagged_loss=total("flagged_loss"),
        riskiest=[{"name": record_name(row)} | _risk(task, model, row) for row in riskiest],
    )


def queue(store: Store, task: Task, batch: Batch, model: ModelCard, updates: bool) -> list[Row]:
    """Return the queue's first new cases or updates, if it was built from the current scores."""
    current = f"ingest_id = '{batch.ingest_ids[-1]}' AND model_version = {model.model_version}"
    first = f"ORDER BY rank LIMIT {SHOWN}"
    of_kind = f"coalesce(is_update, false) = {updates}"
    entries = store.rows(QUEUE, f"batch_date = '{batch.date}' AND {current} AND {of_kind} {first}")
    return [
        {"name": _unless_protected(task, entry["entity_column"], entry["entity"])}
        | _risk(task, model, entry)
        for entry in entries
        if entry["entity_column"]
    ]


def _risk(task: Task, model: ModelCard, row: Row) -> Row:
    """Return a row's risk figures and reasons, with the values of protected features hidden."""

    def shown(reason: Row) -> str:
        feature = reason["feature"]
        is_hidden = feature in model.protected_features or _is_protected(task, feature)
        return f"{feature} is {HIDDEN}" if is_hidden else reason_text(task, reason)

    figures = {name: row.get(name) for name in ("expected_loss", "probability", "anomaly_score")}
    return figures | {"reasons": [*map(shown, row["reasons"] or ())]}


def _unless_protected(task: Task, column: str, value: object) -> str:
    return HIDDEN if _is_protected(task, column) else str(value)[:80]


def _is_protected(task: Task, column: str) -> bool:
    return column in task.protected_columns
