"""The score job."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import pyarrow as pa
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from ...udfs.file_scoring import Scoring
from ...udfs.reasons import Reasons
from ...udfs.scorer import NEITHER, side_of
from ...udfs.scoring import feature_columns
from ..errors import InputError, NightscoreError, listed
from ..records import states
from ..records.batches import Batch, batches_between, find_batch, flag_count
from ..records.history_spans import stale_notes
from ..records.labels import live_records
from ..runs.run import Run, running
from ..task import Task
from ..task.recipe import RECIPE
from ..task.schema import KEY
from ..warehouse import large
from ..warehouse.commits import Partitions, commit_files
from ..warehouse.paths import Warehouse
from ..warehouse.registry import ModelCard, find_model, load_scorer, model_detail
from ..warehouse.store import Row, Store, among, task_store
from ..warehouse.tables import RECORDS, SCORE_HISTORY, SCORES
from .feeds import Feeds

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ScoreSummary:
    batch_date: date
    model_version: int
    scores: int
    flagged: int
    written: int  # 0 if the batch was scored already
    replaced: int
    without_group: int | None  # where the model reads the group: the records of neither side
    notes: list[str]


def score_batch(
    task: Task,
    warehouse: Warehouse | Run = None,
    day: date | None = None,
    model_version: int | None = None,
    rescore: bool = False,
) -> ScoreSummary:
    """Give every record of one batch, by default the latest, its score."""
    with running("score", task, warehouse) as run:
        batch = find_batch(run.store, day)
        run.batch_date = batch.date
        stored = scored_slices(run.store, batch.date)
        model = _model_for(run.store, batch, stored, model_version, rescore)
        stale = [
            part
            for part in stored
            if part["ingest_id"] not in batch.ingest_ids
            or part["model_version"] != model.model_version
        ]
        kept = [part for part in stored if part not in stale]
        run.rows_read = run.rows_written = batch.rows - _rows(kept)
        if stale or run.rows_written:
            _write(run, batch, model, kept, stale)
        if (scored := _rows(scored_slices(run.store, batch.date))) != batch.rows:
            raise NightscoreError(f"{batch.date} has {batch.rows:,} records but {scored:,} scores.")
        return ScoreSummary(
            batch.date,
            model.model_version,
            scored,
            flag_count(run.store, batch.date),
            run.rows_written,
            _rows(stale),
            _without_group(run, batch, model),
            _notes(run, model) + stale_notes(run.store, task, [batch.date]),
        )


def batch_dates(
    task: Task, first: date, last: date | None = None, warehouse: Warehouse = None
) -> list[date]:
    """The dates in a range that have records."""
    return [batch.date for batch in batches_between(task_store(task, warehouse), first, last)]


def scored_slices(store: Store, day: date) -> list[Row]:
    return [part for part in store.partitions(SCORES) if part["batch_date"] == day]


def _without_group(run: Run, batch: Batch, model: ModelCard) -> int | None:
    sides = model.group_at_decision and load_scorer(run.store, model.model_version).group_pair
    if not sides:
        return None
    # Matched as the scorer matches them, since Spark folds letter case otherwise.
    sizes = live_records(run, [batch]).groupBy(feature_columns([sides.group])).count().toPandas()
    return int(sizes["count"][side_of(sides.group, sizes) == NEITHER].sum())


def _notes(run: Run, model: ModelCard) -> list[str]:
    """Say so if the task asks for something that only a new model would do."""
    then, now = (
        model_detail(run.store, model.model_version, "task"),
        run.task.model_dump(mode="json"),
    )
    if model.ingests and (changed := [part for part in RECIPE if then.get(part) != now[part]]):
        return [f"The task's {listed(changed)} differs from this model's; only `train` applies it."]
    return []


def _rows(slices: Sequence[Row]) -> int:
    return sum(part["rows"] for part in slices)


def _model_for(
    store: Store, batch: Batch, stored: Sequence[Row], asked: int | None, rescore: bool
) -> ModelCard:
    """A scored date keeps its model, unless it is to be scored again."""
    if rescore or not stored:
        return find_model(store, asked)
    kept = stored[0]["model_version"]
    if asked is not None and find_model(store, asked).model_version != kept:
        raise InputError(
            f"{batch.date} was scored with model {kept}. Give --rescore to replace its decisions."
        )
    return find_model(store, kept)


def _write(
    run: Run, batch: Batch, model: ModelCard, kept: Sequence[Row], stale: Sequence[Row]
) -> None:
    scoring, done = _scoring(run, batch, model), {part["ingest_id"] for part in kept}
    log.info("Scoring %s records", f"{run.rows_written:,}")
    files = Feeds(
        run, batch, [id for id in batch.ingest_ids if id not in done], model, scoring
    ).scores()
    states.mark_changing(run.store, [batch.date])
    stale_runs = {part["run_id"] for part in stale}
    replacing = Partitions({"batch_date": {batch.date}, "run_id": stale_runs})
    if stale:
        log.info("Moving %s decisions to score_history", f"{_rows(stale):,}")
        replaced = large.read(run.spark, run.store, SCORES).where(
            f"batch_date = '{batch.date}' AND {among('run_id', stale_runs)}"
        )
        large.replace(
            run, SCORE_HISTORY, replaced.withColumn("replaced_by", F.lit(run.id)), replacing
        )
    origin = {"model_version": pa.int32(), "ingest_id": pa.string(), "run_id": pa.string()}
    schema = from_arrow_schema(
        pa.schema([("batch_date", pa.date32()), *scoring.schema, *origin.items()])
    )
    commit_files(run.store, SCORES, schema, files, replacing, run.task.comments)


def _scoring(run: Run, batch: Batch, model: ModelCard) -> Scoring:
    task = run.task
    if changed := batch.defined_otherwise(model.definitions):
        raise InputError(
            f"Model {model.model_version} learned from another definition of {listed(changed, 3)} "
            f"than the records of {batch.date} have. Restore it and give the new one a new column "
            "name, or train and promote a new model and score with --rescore."
        )
    batch.require(task.definitions([KEY, *task.exposure[0]]))
    stored = large.schema(run.store, RECORDS)
    return Scoring(
        load_scorer(run.store, model.model_version),
        Reasons(task.reasons.count, task.reasons.words),
        to_arrow_schema(StructType([stored[name] for name in task.record_key]), timezone="UTC"),
        *task.exposure,
    )
