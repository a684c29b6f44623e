"""Ranks a batch's entities by what they are expected to lose, and says why for each."""

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from ...udfs.reasons import Reasons
from ...udfs.scoring import feature_columns, ticket
from ..records.batches import Batch
from ..records.labels import live_records
from ..records.scored import scored_records
from ..runs.run import Run
from ..task import Task
from ..task.schema import KEY
from ..warehouse.registry import load_scorer
from ..warehouse.store import Row
from .recently_reviewed import settled_entities

SCORED = "probability", "anomaly_score", "expected_loss", "flag"


def entry_of(task: Task, entity: str | None) -> Column:
    """A record's entity or, so that none is overlooked for lack of one, the record itself."""
    own = F.concat(F.lit("record "), F.array_join(_key(task), ", "))
    return F.coalesce(F.col(entity).cast("string"), own) if entity else own


def ranked_entries(run: Run, batch: Batch, version: int) -> list[Row]:
    task, entity = run.task, run.task.queued_entity
    used = [*filter(None, [entity, task.time, task.amount])]
    batch.require(task.definitions([KEY, *used]))
    rows = scored_records(run, [batch], [*task.record_key, *used[: bool(entity)], *SCORED])
    rows = rows.withColumn("_entity", entry_of(task, entity))
    risk = [
        F.col(name).desc_nulls_last() for name in ("expected_loss", "probability", "anomaly_score")
    ]
    turn = F.row_number().over(Window.partitionBy("_entity").orderBy(*risk, *task.record_key))
    riskiest = (
        rows.join(F.broadcast(_top(run, batch, rows)), "_entity", "inner")
        .withColumn("_turn", turn)
        .where(F.col("_turn") <= task.queue.records)
        .select(*task.record_key, "_entry", "_turn", F.struct(*SCORED).alias("_scored"))
    )
    entries: dict[str, Row] = {}
    for entry, record in _explained(run, live_records(run, [batch]), riskiest, version):
        first = entry | {"rank": len(entries) + 1, "reasons": record["reasons"], "riskiest": []}
        entries.setdefault(entry["entity"], first)["riskiest"].append(record)
    return list(entries.values())


def _top(run: Run, batch: Batch, rows: DataFrame) -> DataFrame:
    if settled := settled_entities(run, batch.date):
        rows = rows.join(settled, "_entity", "left_anti")
    # In decimals, so that no order of adding changes a rank. A refund lowers no risk.
    loss = F.when(F.col("expected_loss") < 0, 0).otherwise(F.col("expected_loss"))
    totals = rows.groupBy("_entity").agg(
        F.sum(loss.cast("decimal(30, 8)")).cast("double").alias("expected_loss"),
        F.max("probability").alias("probability"),
        F.max("anomaly_score").alias("anomaly_score"),
        F.count("*").alias("records"),
        F.sum("flag").alias("flagged"),
    )
    order = [*(F.col(name).desc_nulls_last() for name in totals.columns[1:4]), F.col("_entity")]
    top = totals.orderBy(order).limit(run.task.queue.size)
    rank = F.row_number().over(Window.partitionBy(F.lit(0)).orderBy(order)).alias("rank")
    entry = F.struct(rank, F.col("_entity").alias("entity"), *totals.columns[1:])
    return top.select("_entity", entry.alias("_entry"))


def _explained(
    run: Run, records: DataFrame, riskiest: DataFrame, version: int
) -> list[tuple[Row, Row]]:
    """By rank, each record with its entry. `scores` has reasons only for those that are flagged."""
    task, scorer = run.task, load_scorer(run.store, version)
    shown = F.struct(
        _key(task).alias("key"),
        (F.col(task.time) if task.time else F.lit(None)).cast("string").alias("time"),
        (F.col(task.amount) if task.amount else F.lit(None)).cast("double").alias("amount"),
        "_scored.*",
    )
    tickets = [ticket(scorer.random_draw)] if scorer.random_draw else []
    found: pa.Table = (
        records.join(F.broadcast(riskiest), list(task.record_key), "inner")
        .select(
            "_entry",
            "_turn",
            shown.alias("_record"),
            *feature_columns(scorer.inputs, in_full=True),
            *tickets,
        )
        .toArrow()
    )
    if not len(found):
        return []
    found = found.take(np.lexsort([found["_turn"], found["_entry"].combine_chunks().field("rank")]))
    sent = found.drop_columns(["_entry", "_turn", "_record"]).to_pandas()
    reasons = Reasons(task.reasons.count or Reasons.count, task.reasons.words)
    why = reasons.of(scorer, sent, scorer.score(sent), np.full(len(sent), True)).to_pylist()
    rows = zip(found["_entry"].to_pylist(), found["_record"].to_pylist(), why, strict=True)
    return [(entry, record | {"reasons": own}) for entry, record, own in rows]


def _key(task: Task) -> Column:
    return F.array(*(F.col(name).cast("string") for name in task.record_key))
