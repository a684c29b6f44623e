"""Ranks a batch's entities by what they are expected to lose, and says why for each."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa

from ...udfs.arrow import pc
from ...udfs.joins import matches
from ...udfs.ranking import BY_RULE, ENTRY, RISKS, Ranking, chosen_entries, top_entries
from ...udfs.reasons import Reasons
from ...udfs.splits import POSITION, ROW, SPLIT
from ..engine.scan import Scan
from ..engine.shuffle import Selection, group
from ..records.batches import Batch
from ..records.cases import entities_in_hand, entry_sql
from ..records.scored import RULE_NAME, scored_records
from ..records.versions import ModelVersion
from ..runs.run import Run
from ..task.schema import KEY
from ..warehouse.store import Row

SCORED = [*RISKS, "flag"]
ROWS_PER_SPLIT = 2**40  # by which a row's position becomes one number


def ranked_entries(run: Run, batch: Batch, version: int) -> list[Row]:
    task = run.task
    batch.require(
        task.definitions([KEY, *filter(None, [task.queued_entity, task.time, task.amount])])
    )
    rows = scored_records(run, [batch]).where(f"flag = 1 OR {RULE_NAME} IS NULL")
    rows = rows.with_columns({ENTRY: entry_sql(task), BY_RULE: f"{RULE_NAME} IS NOT NULL"})
    size, in_hand = task.queue.size, entities_in_hand(run.store, task, batch.date)
    ranked = Selection(rows, [*POSITION.names, *task.record_key, *SCORED, BY_RULE])
    ranking = Ranking(size, task.queue.records, task.record_key, in_hand)
    tops = group(top_entries, [ENTRY], ranked, shared=ranking)

    totals = chosen_entries(pa.concat_tables(top.entries for top in tops), size)
    entries = {entry["entity"]: entry for entry in _numbered(totals, size)}
    riskiest = pa.concat_tables(top.records for top in tops)
    riskiest = riskiest.filter(pc.is_in(riskiest[ENTRY], pa.array(entries, pa.string())))
    for name, record in zip(
        riskiest[ENTRY].to_pylist(), _explained(run, rows, riskiest, version), strict=True
    ):
        entries[name]["riskiest"].append(record)
    return [entry | {"reasons": entry["riskiest"][0]["reasons"]} for entry in entries.values()]


def _numbered(totals: pa.Table, size: int) -> Iterator[Row]:
    """Updates come after the budget. While that has room for all, only a flag makes one."""
    entries = totals.drop_columns(BY_RULE).rename_columns({ENTRY: "entity"}).to_pylist()
    budget = [entry for entry in entries if not entry["is_update"]]
    updates = [e for e in entries if e["is_update"] and (e["flagged"] or len(budget) == size)]
    for rank, entry in chain(enumerate(budget, 1), enumerate(updates, size + 1)):
        yield entry | {"rank": rank, "riskiest": []}


def _explained(run: Run, rows: Scan, riskiest: pa.Table, version: int) -> list[Row]:
    """Describe some of the rows, with reasons. `scores` has those only for the flagged."""
    if not len(riskiest):
        return []
    task = run.task
    model = ModelVersion.load(run.store, version, task.reasons.count or Reasons.count)
    key = {f"_key_{at}": f"cast(`{name}` AS string)" for at, name in enumerate(task.record_key)}
    shown = {
        "_time": f"cast({f'`{task.time}`' if task.time else 'NULL'} AS string)",
        "_amount": f"cast({f'`{task.amount}`' if task.amount else 'NULL'} AS double)",
    }
    chosen = model.prepared(_at_positions(rows, riskiest)).with_columns({**key, **shown})
    table = chosen.collect([*POSITION.names, *key, *shown, *model.decider.columns])
    table = table.take(matches(POSITION.names, riskiest, table)).combine_chunks()
    explained = model.decider.decide(table.to_batches()[0], explains_all=True)[
        "reasons"
    ].to_pylist()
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
