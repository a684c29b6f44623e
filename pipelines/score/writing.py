"""Has tasks score records into files that are ready to be committed."""

import pyarrow as pa

from ...udfs.expressions.tree import Literal
from ...udfs.file_scoring import SEEN, Scoring, score_split
from ...udfs.scorer import DECISION_DRAW, Scorer
from ...udfs.scoring import result_schema
from ...udfs.writing import DataFile
from ..engine.scan import Scan, Value
from ..records.batches import Batch
from ..records.provenance import seen_in_training_sql
from ..records.sampling import decision_draw_sql
from ..records.wording import task_reasons
from ..records.workspace import Workspace
from ..task import Task
from ..warehouse.registry import ModelCard
from ..warehouse.tables import SCORES


def scores_schema(task: Task, records: Scan, scorer: Scorer) -> pa.Schema:
    leading = [(name, records.types[name]) for name in ("batch_date", *task.record_key)]
    loss = [("expected_loss", pa.float64())] if task.exposure[0] else []
    origin = {"model_version": pa.int32(), "ingest_id": pa.string(), "run_id": pa.string()}
    return pa.schema([*leading, *result_schema(scorer), *loss, (SEEN, pa.bool_()), *origin.items()])


def write_scores(
    work: Workspace, batch: Batch, records: Scan, model: ModelCard, scorer: Scorer
) -> list[DataFile]:
    task, (exposure, loss_share) = work.task, work.task.exposure
    computed: dict[str, Value] = {
        SEEN: seen_in_training_sql(model, [batch]) or Literal(False, pa.bool_())
    }
    if scorer.random_draw:
        computed[DECISION_DRAW] = decision_draw_sql(scorer.random_draw)
    columns = [*task.record_key, *exposure, *(feature.name for feature in scorer.inputs), *computed]
    texts = {f.name for f in scorer.inputs if f.stored_as == "string"} - {*task.record_key}
    scoring = Scoring(
        records.with_columns(computed).reader(columns, dictionary_columns=texts),
        scorer,
        task_reasons(task, work.store, model.model_version, scorer),
        exposure,
        loss_share,
        work.destination(SCORES, scores_schema(task, records, scorer)),
        {"model_version": model.model_version, "run_id": work.id},
    )
    written = work.engine.map(score_split, records.splits, scoring, records.most_rows)
    return [file for files in written for file in files]
