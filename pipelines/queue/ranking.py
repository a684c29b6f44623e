"""Ranks a batch's entities by what they are expected to lose, and says why for each."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from ...udfs.joins import matches
from ...udfs.ranking import ENTRY, RISKS, Ranking, by_risk, top_entries
from ...udfs.reasons import Reasons
from ...udfs.scorer import DECISION_DRAW
from ...udfs.splits import POSITION, ROW, SPLIT
from ..engine.scan import Scan
from ..engine.shuffle import Selection, group
from ..records.batches import Batch
from ..records.sampling import decision_draw_sql, model_inputs
from ..records.scored import scored_records
from ..records.wording import task_reasons
from ..runs.run import Run
from ..task.schema import KEY
from ..warehouse.registry import load_scorer
from ..warehouse.store import Row
from .entries import entry_sql
from .recently_reviewed import recently_confirmed, recently_queued

SCORED = [*RISKS, "flag"]
ROWS_PER_SPLIT = 2**40  # by which a row's position becomes one number


def ranked_entries(run: Run, batch: Batch, version: int) -> list[Row]:
    task = run.task
    batch.require(
        task.definitions([KEY, *filter(None, [task.queued_entity, task.time, task.amount])])
    )
    rows = scored_records(run, [batch]).with_columns({ENTRY: entry_sql(task)})
    inputs = [Selection(rows, [*POSITION.names, *task.record_key, *SCORED])]
    if confirmed := recently_confirmed(run, batch.date):
        inputs.append(Selection(confirmed))
    queued = recently_queued(run, batch.date)
    ranking = Ranking(task.queue.size, task.queue.records, task.record_key, queued)
    tops = group(top_entries, [ENTRY], *inputs, shared=ranking)

    totals = by_risk(pa.concat_tables(top.entries for top in tops), [ENTRY])[: task.queue.size]
    entries = {total.pop(ENTRY): total | {"riskiest": []} for total in totals.to_pylist()}
    riskiest = pa.concat_tables(top.records for top in tops)
    riskiest = riskiest.filter(matches([ENTRY], riskiest, totals).is_valid())
    for name, record in zip(
        riskiest[ENTRY].to_pylist(), _explained(run, rows, riskiest, version), strict=True
    ):
        entries[name]["riskiest"].append(record)
    return [
        entry | {"rank": rank, "entity": name, "reasons": entry["riskiest"][0]["reasons"]}
        for rank, (name, entry) in enumerate(entries.items(), 1)
    ]


def _explained(run: Run, rows: Scan, riskiest: pa.Table, version: int) -> list[Row]:
    """Describe some of the rows, with reasons. `scores` has those only for the flagged."""
    if not len(riskiest):
        return []
    task, scorer = run.task, load_scorer(run.store, version)
    key = {f"_key_{at}": f"cast(`{name}` AS string)" for at, name in enumerate(task.record_key)}
    shown = {
        "_time": f"cast({f'`{task.time}`' if task.time else 'NULL'} AS string)",
        "_amount": f"cast({f'`{task.amount}`' if task.amount else 'NULL'} AS double)",
    }
    draw = {DECISION_DRAW: decision_draw_sql(scorer.random_draw)} if scorer.random_draw else {}
    inputs = model_inputs(rows, scorer.inputs, pa.float64())
    chosen = _at_positions(rows, riskiest).with_columns({**key, **shown, **draw, **inputs})
    table = chosen.collect([*POSITION.names, *key, *shown, *draw, *inputs])
    table = table.take(matches(POSITION.names, riskiest, table))

    sent = table.select([*inputs, *draw]).to_pandas()
    reasons = task_reasons(task, run.store, version, scorer)
    reasons = replace(reasons, count=reasons.count or Reasons.count)
    explained = reasons.of(scorer, sent, scorer.score(sent), np.full(len(sent), True)).to_pylist()
    details = table.select([*key, *shown]).to_pylist()
    return [
        scores
        | {"key": [row[name] for name in key], "time": row["_time"], "amount": row["_amount"]}
        | {"reasons": why}
        for scores, row, why in zip(
            riskiest.select(SCORED).to_pylist(), details, explained, strict=True
        )
    ]


def _at_positions(rows: Scan, positions: pa.Table) -> Scan:
    splits, places = positions[SPLIT].to_numpy().astype(np.int64), positions[ROW].to_numpy()
    rows = replace(rows, splits=tuple(split for split in rows.splits if split.index in splits))
    return rows.where_in(f"{SPLIT} * {ROWS_PER_SPLIT} + {ROW}", splits * ROWS_PER_SPLIT + places)
