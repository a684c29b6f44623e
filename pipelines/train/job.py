"""The train job."""

import logging
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime
from importlib.metadata import version

import numpy as np
import xgboost

from ...udfs.attribution import contributions
from ...udfs.decisions import Cutoff
from ...udfs.scorer import Scorer
from ...udfs.scorer_format import scorer_to_bytes
from ..audit.counts import count_sample
from ..promotion import promote_within_gates
from ..run import Run, running, today
from ..task import Task
from ..warehouse.registry import ModelCard, add_model, find_model
from ..warehouse.store import Row, Warehouse
from ..warehouse.tables import RECORDS
from .evaluation import evaluate, outcomes
from .features import sampled_columns
from .fitting import Fitted
from .folds import Fold
from .leaks import refuse_leaks
from .matrix import in_proportion
from .methods import METHODS
from .source import Source, draw_source
from .tuning import fit_tuned
from .verification import verify

log = logging.getLogger(__name__)
LIBRARIES = (
    *("nightscore", "pyspark", "delta-spark", "numpy", "scikit-learn", "imbalanced-learn"),
    *("keras", "aif360", "fairlearn"),
)
EXPLAINED_ROWS, AUDITED_ROWS = 500, 100_000


@dataclass(frozen=True)
class TrainSummary:
    model: ModelCard
    notes: list[str]
    breaches: list[str]  # the gates that kept it from being promoted


def train_model(
    task: Task, warehouse: Warehouse | Run = None, promote: bool = False, as_of: date | None = None
) -> TrainSummary:
    """Fit, evaluate and store the next model version, on the labels known as of a date."""
    columns = sampled_columns(task)
    with running("train", task, warehouse) as run:
        source = draw_source(run, columns, as_of or today(), METHODS[task.model.name].needs_labels)
        fold = Fold.of(source.sample, source.split)
        refuse_leaks(task, fold)
        log.info("Fitting %s on %s rows", task.model.name, f"{len(source.sample.label):,}")
        fitted = fit_tuned(task, fold)
        verify(task, fitted, fold.test.records)
        described = (
            _model(task, fitted) | _evidence(task, fitted, fold) | _origin(run, source, fold)
        )
        model_version = add_model(run.store, described)
        breaches = promote_within_gates(run, model_version) if promote else []
        run.batch_date, run.rows_read = source.census.dates[-1], sum(source.census.rows)
        run.rows_written = 1
        return TrainSummary(
            find_model(run.store, model_version), source.notes + fitted.notes, breaches
        )


def _model(task: Task, fitted: Fitted) -> Row:
    scorer, mitigation = fitted.scorer, task.mitigation
    assert isinstance(scorer.cutoff, Cutoff)
    return {
        "model_name": mitigation.name if mitigation.params.has_own_model else task.model.name,
        "mitigation": mitigation.name,
        "group_at_decision": scorer.sides and task.mitigated_attribute,
        "threshold": scorer.cutoff.threshold,
        "threshold_on": scorer.cutoff.on,
        "protected_features": task.protected_features,
        "definitions": task.definitions(column.name for column in scorer.inputs),
        "fitting": fitted.facts,
        "scorer": scorer_to_bytes(scorer),
        "booster": fitted.learned.booster,
    }


def _evidence(task: Task, fitted: Fitted, fold: Fold) -> Row:
    scorer, test = fitted.scorer, fold.test
    tested = outcomes(task, scorer, fitted.encoding, test)
    explained = test.records.iloc[in_proportion(test.label, test.weight, EXPLAINED_ROWS)]
    sizes = np.abs(contributions(scorer, explained)).mean(axis=1)
    return {
        "metrics": evaluate(tested, test.weight, task.train.seed),
        "importance": {scorer.features[at].name: sizes[at] for at in np.argsort(-sizes)},
        "group_counts": _group_counts(task, scorer, fold) if task.protected else None,
    }


def _group_counts(task: Task, scorer: Scorer, fold: Fold) -> Row:
    """What an audit of the sample would count, for a promotion's gate to judge."""
    sample = fold.sample
    rows = in_proportion(sample.label, sample.weight, AUDITED_ROWS)
    records = sample.records.iloc[rows].reset_index(drop=True)
    scored = scorer.score(records).assign(
        label=sample.label[rows] if sample.has_labels else np.nan,
        seen_in_training=~fold.roles["test"][rows],
    )
    return count_sample(records, scored, task).to_dict("list")  # pyright: ignore[reportReturnType]


def _origin(run: Run, source: Source, fold: Fold) -> Row:
    sizes = {role: int(rows.sum()) for role, rows in fold.roles.items()}
    return {
        "trained_at": datetime.now(UTC),
        "sample": {"labelled": source.census.rows, "rates": source.sample.rates, **sizes},
        "split": {**asdict(source.split), "seen": source.seen},
        "ingests": {str(batch.date): batch.ingest_ids for batch in source.batches},
        "task": run.task.model_dump(mode="json", exclude={"spark"}),  # it may hold secrets
        "records_version": run.store.versions_read[RECORDS.name],
        "libraries": {"xgboost": xgboost.__version__, **{n: version(n) for n in LIBRARIES}},
        "run_id": run.id,
    }
