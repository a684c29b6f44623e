"""The train job."""

import logging
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime
from importlib.metadata import version

import xgboost
from pyspark.sql import functions as F

from ...udfs.scorer_format import scorer_to_bytes
from ..errors import InputError, listed
from ..expressions import expression_faults, narrowed
from ..labels import labelled_records
from ..run import Run, running, today
from ..task import Task
from ..task.schema import KEY
from ..warehouse.batches import Batch, finished_batches, label_feeds
from ..warehouse.registry import ModelCard, add_model, find_model, set_champion
from ..warehouse.store import Warehouse
from ..warehouse.tables import RECORDS
from .features import sampled_columns
from .fitting import fit_scorer
from .roles import choose_split
from .sample import draw_sample, lot_sql, take_census, time_sql

log = logging.getLogger(__name__)
LIBRARIES = ("nightscore", "pyspark", "delta-spark", "numpy", "scikit-learn", "imbalanced-learn")


@dataclass(frozen=True)
class TrainSummary:
    model: ModelCard
    notes: list[str]


def train_model(
    task: Task, warehouse: Warehouse | Run = None, promote: bool = False, as_of: date | None = None
) -> TrainSummary:
    """Fit, evaluate and store the next model version, on the labels known as of a date."""
    columns, notes = sampled_columns(task), []
    with running("train", task, warehouse) as run:
        batches = _usable_batches(run, notes)
        records = labelled_records(run, batches, as_of or today())
        labelled = narrowed(records, task.train.where, "train.where").where(F.isnotnull("label"))
        log.info("Drawing a sample")
        with expression_faults("train.where"):
            census = take_census(labelled, task)
            sample = draw_sample(labelled, task, columns, census)
        # Roles can follow the label only where no later row or label could contradict them.
        labels_are_final = not (label_feeds(run.store) or task.label.matures_after_days)
        may_stratify = labels_are_final and len(census.dates) == 1 and not task.entity
        split = choose_split(sample, task.train, may_stratify)
        if task.time and split.method != "time":
            notes.append(f'"{task.time}" has too few distinct values to split by.')
        log.info("Fitting %s on %s rows", task.model.name, f"{len(sample.label):,}")
        fitted = fit_scorer(task, sample, split)
        notes += fitted.notes
        seen = split.seen_sql(time_sql(task) if split.method == "time" else lot_sql(task, census))
        sizes = {role: int(rows.sum()) for role, rows in split.roles(sample).items()}
        model_version = add_model(
            run.store,
            {
                "trained_at": datetime.now(UTC),
                "model_name": task.model.name,
                "threshold": fitted.scorer.cutoff.threshold,
                "threshold_on": "expected_loss" if fitted.scorer.cutoff.stake else "probability",
                "protected_features": task.protected_features,
                "metrics": fitted.metrics,
                "sample": {"labelled": census.rows, "rates": sample.rates, **sizes},
                "split": {
                    **asdict(split),
                    "seen": f"label IS NOT NULL AND {seen}" if labels_are_final else seen,
                },
                "ingests": {str(b.date): b.ingest_ids for b in batches if b.date in census.dates},
                "definitions": task.definitions(column.name for column in fitted.scorer.inputs),
                "task": task.model_dump(mode="json", exclude={"spark"}),  # it may hold secrets
                "records_version": run.store.versions_read[RECORDS.name],
                "libraries": {"xgboost": xgboost.__version__, **{n: version(n) for n in LIBRARIES}},
                "scorer": scorer_to_bytes(fitted.scorer),
                "booster": fitted.booster,
                "run_id": run.id,
            },
        )
        if promote:
            set_champion(run.store, model_version)
        run.batch_date, run.rows_read, run.rows_written = census.dates[-1], sum(census.rows), 1
        return TrainSummary(find_model(run.store, model_version), notes)


def _usable_batches(run: Run, notes: list[str]) -> list[Batch]:
    """Those whose columns mean what the task now says."""
    task = run.task
    used = [
        *task.feature_names,
        *task.stake[0],
        *task.key,
        *task.entity[:1],
        *filter(None, [task.time]),
        "label",
        KEY,
    ]
    definitions = task.definitions(used)
    batches = finished_batches(run.store)
    stale = {
        day: names for day, b in batches.items() if (names := b.defined_otherwise(definitions))
    }
    if stale:
        message = (
            f"The records of {listed(stale, 3)} were cleaned before the task gave "
            f"{listed(stale[max(stale)], 3)} its present definition"
        )
        if len(stale) == len(batches):
            raise InputError(f"{message}. Ingest them again with --replace.")
        notes.append(f"{message}, so they were left out.")
    return [batch for day, batch in batches.items() if day not in stale]
