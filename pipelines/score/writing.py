"""Has tasks score records, for one model version or several, into files ready to be committed."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from ...udfs.errors import ExpressionFault
from ...udfs.expressions.tree import Literal
from ...udfs.file_scoring import SEEN, Scored, Scoring, ScoringPass, score_split
from ...udfs.scoring import result_schema
from ..engine.scan import Scan
from ..records.batches import Batch
from ..records.provenance import seen_in_training_sql
from ..records.versions import ModelVersion
from ..records.workspace import Workspace
from ..task import Task
from ..warehouse.tables import SHADOW_SCORES, Table


class Planned(NamedTuple):
    scoring: Scoring
    records: Scan  # without the version's steps, but with what Spark has computed for them


def planned(
    work: Workspace,
    table: Table,
    batch: Batch,
    records: Scan,
    version: ModelVersion,
    ingest_ids: Collection[str],
) -> Planned:
    is_seen = seen_in_training_sql(version.card, [batch]) or Literal(False, pa.bool_())
    rows = version.prepared(records.with_columns({SEEN: is_seen}))
    scoring = Scoring(
        version.decider,
        rows.steps,
        ingest_ids,
        work.destination(table, _scores_schema(work.task, records, version)),
        {"model_version": version.number, "run_id": work.id},
        is_shadow=table is SHADOW_SCORES,
    )
    return Planned(scoring, replace(rows, steps=()))


def write_scores(work: Workspace, records: Scan, versions: Sequence[Scoring]) -> list[Scored]:
    """Return each version's files or, for a shadow whose rule fails, its fault."""
    task, (exposure, loss_share) = work.task, work.task.exposure
    in_steps = {name for v in versions for step in v.steps for name in step.expression.columns}
    inputs = {feature.name for v in versions for feature in v.decider.scorer.inputs}
    used = {*task.record_key, *exposure, *inputs, *in_steps}
    texts = {name for name in inputs if records.types[name] == pa.string()}
    reader = records.reader(
        [name for name in records.types if name in used], texts - {*task.record_key, *in_steps}
    )
    records = records.in_partitions("ingest_id", {id for v in versions for id in v.ingest_ids})
    one_pass = ScoringPass(reader, task.record_key, exposure, loss_share, versions)
    by_split = work.engine.map(score_split, records.splits, one_pass, records.most_rows)
    return [_together([of_split[at] for of_split in by_split]) for at in range(len(versions))]


def _together(parts: Sequence[Scored]) -> Scored:
    files = []
    for part in parts:
        if isinstance(part, ExpressionFault):
            return part
        files += part
    return files


def _scores_schema(task: Task, records: Scan, version: ModelVersion) -> pa.Schema:
    leading = {name: records.types[name] for name in ("batch_date", *task.record_key)}
    results = (part for part in result_schema(version.decider.scorer) if part.name not in leading)
    loss = [("expected_loss", pa.float64())] if task.exposure[0] else []
    origin = {"model_version": pa.int32(), "ingest_id": pa.string(), "run_id": pa.string()}
    return pa.schema([*leading.items(), *results, *loss, (SEEN, pa.bool_()), *origin.items()])
