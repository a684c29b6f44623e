"""Writes what a letter about each of a night's adverse decisions needs."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pyarrow as pa
from deltalake import QueryBuilder

from ...udfs.arrow import pc
from ...udfs.reasons import REASON, Reasons
from ...udfs.scoring import flattened
from ..errors import InputError
from ..records.batches import find_batch
from ..records.points_table import points_table
from ..records.provenance import scoring_model
from ..records.reason_text import reason_text
from ..records.versions import ModelVersion
from ..task import Task
from ..warehouse.paths import Warehouse
from ..warehouse.registry import model_task
from ..warehouse.store import Store, task_store
from ..warehouse.tables import SCORES
from .export import export


@dataclass(frozen=True)
class NoticeSummary:
    batch_date: date
    model_version: int
    notices: int
    file: str


def write_notices(
    task: Task, file: str | Path, warehouse: Warehouse = None, day: date | None = None
) -> NoticeSummary:
    """Write a row for each flagged record of one batch, by default the latest."""
    store = task_store(task, warehouse)
    batch = find_batch(store, day)
    version, flagged = scoring_model(store, batch), f"batch_date = '{batch.date}' AND flag = 1"
    if store.rows(SCORES, f"{flagged} AND reasons IS NULL LIMIT 1", ["flag"]):
        raise InputError(
            f"{batch.date} was scored with reasons turned off. To get them, set reasons.count and "
            f"run `score --date {batch.date} --model {version} --rescore`, after `revise` if "
            "that has nothing to do."
        )
    key = ", ".join(f'"{name}"' for name in task.record_key)
    points = ""
    if span := _range(store, version, batch.date):
        whole = {"points": "points", "points_low": span[0], "points_high": span[1]}
        points = "".join(f"CAST(round({v}) AS bigint) AS {name}, " for name, v in whole.items())
    sql = f"SELECT {key}, batch_date, {points}reasons FROM t WHERE {flagged} ORDER BY {key}"
    delta = store.opened[SCORES.name]
    scores = pa.RecordBatchReader.from_stream(QueryBuilder().register("t", delta).execute(sql))
    schema = _as_notices(task, scores.schema.empty_table()).schema
    batches = (part for rows in scores for part in _as_notices(task, pa.table(rows)).to_batches())
    count = export(pa.RecordBatchReader.from_batches(schema, batches), Path(file))
    return NoticeSummary(batch.date, version, count, str(file))


def _range(store: Store, version: int, day: date) -> tuple[float, float] | None:
    """Return the range that the scale states, or a scorecard's, or else the one so far."""
    if not (scale := model_task(store, version).scale):
        return None
    so_far = f"model_version = {version:d} AND batch_date <= '{day}'"
    if scale.range:
        return scale.range
    if table := points_table(ModelVersion.load(store, version, reasons=0)):
        return table.range
    (given,) = store.rows(SCORES, so_far, ["min(points) AS low", "max(points) AS high"])
    return None if given["low"] is None else (given["low"], given["high"])


def _as_notices(task: Task, scores: pa.Table) -> pa.Table:
    reasons = scores["reasons"].combine_chunks().cast(pa.list_(REASON))
    parts = flattened(pa.table({"reasons": _worded(task, reasons)}), Reasons.count)
    columns = {
        name: column.cast(pa.string()) if column.type == pa.string_view() else column
        for name, column in zip(scores.column_names[:-1], scores.columns[:-1], strict=True)
    }
    for at in range(Reasons.count):
        columns[f"code_{at + 1}"] = pc.coalesce(parts[f"code_{at}"], parts[f"feature_{at}"])
        columns[f"reason_{at + 1}"] = parts[f"wording_{at}"]
    return pa.table(columns)


def _worded(task: Task, reasons: pa.ListArray) -> pa.Array:
    """Format version 1 of `scores` has no sentence where the task gave none."""
    if not reasons.flatten().field("wording").null_count:
        return reasons
    worded = [
        [r | {"wording": r["wording"] or reason_text(task, r)} for r in given]
        for given in reasons.to_pylist()
    ]
    return pa.array(worded, reasons.type)
