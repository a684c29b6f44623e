"""The train job."""

import logging
from datetime import UTC, date, datetime
from importlib.metadata import version

import numpy as np
import xgboost

from ...udfs.attribution import contributions
from ...udfs.decisions import Cutoff
from ...udfs.scorer_format import scorer_to_bytes
from ..monitor.baseline import training_baseline
from ..records.batches import stored_batches
from ..records.features import sampled_columns
from ..runs.run import Run, running
from ..stats.matrix import in_proportion
from ..task import Task
from ..task.load import without_features
from ..warehouse.paths import Warehouse
from ..warehouse.registry import add_model, find_model, model_cards, stored_task
from ..warehouse.store import Row
from ..warehouse.tables import RECORDS
from .challenge import challenge
from .evaluation import of_decisions
from .fitting import Fitted
from .folds import Fold
from .leaks import refuse_leaks
from .population import draw_population
from .promotion import promote_within_gates
from .rule_checks import try_rules
from .summary import TrainSummary
from .training_data import TrainingData, draw_training_data
from .tuning import fit_tuned
from .verification import verify

log = logging.getLogger(__name__)
LIBRARIES = (
    *("nightscore", "pyspark", "delta-spark", "numpy", "scikit-learn", "imbalanced-learn"),
    *("keras", "aif360", "fairlearn"),
)
EXPLAINED_ROWS = 500


def train_model(
    task: Task,
    warehouse: Warehouse | Run = None,
    promote: bool = False,
    as_of: date | None = None,
    night: date | None = None,
    is_scheduled: bool = False,
) -> TrainSummary:
    """Fit, evaluate and store the next model version, on the labels known as of a date.

    `night` and `is_scheduled` are for the schedule. No batch after that night is used.
    """
    columns = sampled_columns(task)
    with running("train", task, warehouse) as run:
        data = draw_training_data(run, columns, as_of, task.model.params.needs_labels, night)
        data.notes.extend(try_rules(run, data.rules))
        task = without_features(task, data.left_out, task.name)
        fold = Fold.of(data.sample, data.split)
        refuse_leaks(task, fold)
        log.info("Fitting %s on %s rows", task.model.name, f"{len(data.sample.label):,}")
        fitted = fit_tuned(task, fold)
        verify(task, fitted, fold.test.records)
        row = _model(task, fitted) | _evidence(task, fitted, fold) | _origin(run, data, fold)
        population = draw_population(
            run, data.batches, data.before_test, data.rules, fitted.scorer.inputs
        )
        row["baseline"] = training_baseline(fitted.scorer, *population, task.history_columns)
        run.batch_date = night or max(stored_batches(run.store))
        row |= {"night": run.batch_date, "is_scheduled": is_scheduled}
        if model_cards(run.store):
            row["challenge"] = challenge(run, data, fitted.scorer, find_model(run.store))
        version = add_model(run.store, row, data.rules.list_rows)
        run.breaches += promote_within_gates(run, version) if promote else []
        run.rows_read, run.rows_written = sum(data.label_counts.rows), 1
        return TrainSummary(find_model(run.store, version), data.notes + fitted.notes, run.breaches)


def _model(task: Task, fitted: Fitted) -> Row:
    scorer, mitigation = fitted.scorer, task.mitigation
    assert isinstance(scorer.cutoff, Cutoff)
    return {
        "model_name": mitigation.name if mitigation.params.has_own_model else task.model.name,
        "mitigation": mitigation.name,
        "group_at_decision": task.mitigated_attribute if scorer.group_pair else None,
        "threshold": scorer.cutoff.threshold,
        "threshold_on": scorer.cutoff.on,
        "protected_features": task.protected_features,
        "definitions": task.definitions([*(c.name for c in scorer.inputs), *task.rule_columns]),
        "fitting": fitted.facts,
        "scorer": scorer_to_bytes(scorer),
        "booster": fitted.learned.booster,
        "held_out": fitted.held.to_bytes(),
    }


def _evidence(task: Task, fitted: Fitted, fold: Fold) -> Row:
    scorer, test = fitted.scorer, fold.test
    typical = test.records.iloc[in_proportion(test.label, test.weight, EXPLAINED_ROWS)]
    sizes = np.abs(contributions(scorer, typical)).mean(axis=1)
    return {
        **of_decisions(task, scorer, fitted.encoding, fold),
        "importance": {scorer.features[at].name: sizes[at] for at in np.argsort(-sizes)},
    }


def _origin(run: Run, data: TrainingData, fold: Fold) -> Row:
    sizes = {role: int(rows.sum()) for role, rows in fold.roles.items()}
    return {
        "trained_at": datetime.now(UTC),
        "sample": {
            "labelled": data.label_counts.rows,
            "rates": data.sample.rates,
            "highest_draws": data.sample.highest_draws,
            "labels_as_of": str(data.as_of),
            **sizes,
        },
        "split": {
            "method": data.split.method,
            "validation_from": data.split.validation_from,
            "validation_until": data.split.validation_until,
            "test_from": data.split.test_from,
            "seen": data.seen,
        },
        "ingests": {str(batch.date): batch.ingest_ids for batch in data.batches},
        "task": stored_task(run.task),
        "records_version": run.store.versions_read[RECORDS.name],
        "libraries": {"xgboost": xgboost.__version__, **{n: version(n) for n in LIBRARIES}},
        "run_id": run.id,
    }
