"""The score job."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date

import pyarrow as pa

from ...udfs.aggregation import Aggregate
from ...udfs.scorer import NEITHER, side_of
from ...udfs.splits import ROW
from ...udfs.writing import DataFile
from ..errors import InputError, NightscoreError, listed
from ..records import states
from ..records.batches import Batch, batches_between, find_batch, flag_count
from ..records.history_spans import stale_notes
from ..records.sampling import model_inputs
from ..records.versions import ModelVersion
from ..records.workspace import live_records
from ..runs.run import Run, running
from ..task import Task
from ..task.recipe import RECIPE
from ..task.schema import KEY
from ..warehouse.commits import Partitions
from ..warehouse.paths import Warehouse
from ..warehouse.registry import ModelCard, find_model, load_scorer, model_task
from ..warehouse.store import Row, Store, task_store
from ..warehouse.tables import RECORDS, SCORES
from .replaced import keep_replaced
from .shadows import Shadows
from .writing import planned, write_scores

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ScoreSummary:
    batch_date: date
    model_version: int
    scores: int
    flagged: int
    written: int  # 0 if the batch was scored already
    replaced: int
    without_group: (
        int | None
    )  # where the model reads the group: the records of neither compared group
    notes: list[str]
    shadows: list[int]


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
        stored = _of_date(run.store.partitions(SCORES), batch.date)
        model = _model_for(run.store, batch, stored, model_version, rescore)
        stale = _stale_partitions(run.store, batch, stored, model)
        kept = [part for part in stored if part not in stale]
        run.rows_read = run.rows_written = batch.rows - _rows(kept)
        shadows = Shadows(run, batch, notes=[])
        _write(run, batch, model, kept, stale, shadows)
        return ScoreSummary(
            batch.date,
            model.model_version,
            batch.rows,
            flag_count(run.store, batch.date),
            run.rows_written,
            _rows(stale),
            _without_group(run, batch, model),
            _notes(run, model) + stale_notes(run.store, task, [batch.date]) + shadows.notes,
            sorted(shadows.scored),
        )


def batch_dates(
    task: Task, first: date, last: date | None = None, warehouse: Warehouse = None
) -> list[date]:
    """List the dates in a range that have records."""
    return [batch.date for batch in batches_between(task_store(task, warehouse), first, last)]


def _of_date(partitions: Sequence[Row], day: date) -> list[Row]:
    return [part for part in partitions if part["batch_date"] == day]


def _stale_partitions(
    store: Store, batch: Batch, stored: Sequence[Row], model: ModelCard
) -> list[Row]:
    """List the scores of each run that used another model, or other records than the batch has."""
    records = Counter[str]()
    for part in _of_date(store.partitions(RECORDS), batch.date):
        records[part["ingest_id"]] += part["rows"]
    stale_runs = {
        part["run_id"]
        for part in stored
        if part["rows"] != records[part["ingest_id"]]
        or part["model_version"] != model.model_version
    }
    return [part for part in stored if part["run_id"] in stale_runs]


def _without_group(run: Run, batch: Batch, model: ModelCard) -> int | None:
    if not model.group_at_decision:
        return None
    pair = load_scorer(run.store, model.model_version).group_pair
    records = live_records(run, [batch])
    assert pair
    groups = records.with_columns(model_inputs(records, [pair.group], pa.float32()))
    sizes = groups.aggregate([pair.group.name], _rows=Aggregate("count", ROW)).to_pandas()
    return int(sizes["_rows"][side_of(pair.group, sizes) == NEITHER].sum())


def _notes(run: Run, model: ModelCard) -> list[str]:
    """Say so if the task asks for something that only a new model would do."""
    then, now, notes = model_task(run.store, model.model_version), run.task, []
    if model.ingests and (changed := [p for p in RECIPE if _dump(then, p) != _dump(now, p)]):
        notes.append(f"The task's {listed(changed)} differs from this model's; `train` applies it.")
    # An imported model's cut-off may have been given with --set, and be in no task file.
    unstated = {} if model.ingests or now.decision.cutoffs else {*then.decision.cutoffs}
    ignored = {"decision": unstated, "reasons": {"count"}}
    if changed := [p for p, but in ignored.items() if _dump(then, p, but) != _dump(now, p, but)]:
        notes.append(
            f"The task's {listed(changed)} differs from this model's; `revise` applies it."
        )
    return notes


def _dump(task: Task, section: str, without: Collection[str] = ()) -> Row:
    return getattr(task, section).model_dump(mode="json", exclude=set(without))


def _rows(partitions: Sequence[Row]) -> int:
    return sum(part["rows"] for part in partitions)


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
    run: Run,
    batch: Batch,
    model: ModelCard,
    kept: Sequence[Row],
    stale: Sequence[Row],
    shadows: Shadows,
) -> None:
    """Score what is missing, live and in the shadow, in one pass over the records."""
    records, live = live_records(run, [batch]), []
    if stale or run.rows_written:
        _require_definitions(run.task, batch, model)
        version = ModelVersion.load(run.store, model.model_version, run.task.reasons.count)
        unscored = set(batch.ingest_ids) - {part["ingest_id"] for part in kept}
        scoring, records = planned(run, SCORES, batch, records, version, unscored)
        live.append(scoring)
        log.info("Scoring %s records", f"{run.rows_written:,}")
    records = shadows.plan(records, model.model_version)
    written = write_scores(run, records, [*live, *shadows.pending.values()])
    if live:
        files = written.pop(0)
        assert isinstance(files, list)
        _commit(run, batch, live[0].scores.schema, files, kept, stale)
    shadows.commit(written)


def _commit(
    run: Run,
    batch: Batch,
    schema: pa.Schema,
    files: Sequence[DataFile],
    kept: Sequence[Row],
    stale: Sequence[Row],
) -> None:
    if (scored := _rows(kept) + sum(file.rows for file in files)) != batch.rows:
        raise NightscoreError(f"{batch.date} has {batch.rows:,} records but {scored:,} scores.")
    states.mark_changing(run.store, [batch.date])
    replacing = Partitions({"batch_date": {batch.date}, "run_id": {p["run_id"] for p in stale}})
    if stale:
        log.info("Moving replaced decisions to score_history")
        keep_replaced(run, replacing, files if batch.follows_source else None)
    run.commit(SCORES, schema, files, replacing)


def _require_definitions(task: Task, batch: Batch, model: ModelCard) -> None:
    if changed := batch.defined_otherwise(model.definitions):
        raise InputError(
            f"Model {model.model_version} learned from another definition of {listed(changed, 3)} "
            f"than the records of {batch.date} have. Restore it and give the new one a new column "
            "name, or train and promote a new model and score with --rescore."
        )
    batch.require(task.definitions([KEY, *task.exposure[0]]))
