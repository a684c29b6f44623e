"""The monitor job."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

import pandas as pd

from ..audit.job import audit_batch
from ..engine.scan import Scan
from ..errors import InputError
from ..records.batches import (
    Batch,
    find_batch,
    flag_count,
    stored_batches,
)
from ..records.expressions import narrowed
from ..records.labels import labels_as_of, with_labels
from ..records.provenance import QUALITY_MARK, made_from, scoring_model, scoring_models
from ..records.sampling import draw_rows, draw_sql, identity_columns
from ..records.scored import SCORED, scored_records
from ..runs.alerts import current_alert
from ..runs.run import Run, running
from ..task import Task
from ..task.schema import KEY
from ..warehouse.paths import Warehouse
from ..warehouse.registry import FIRST_BATCH, find_model, load_scorer, model_detail, set_baseline
from ..warehouse.store import Row, among
from ..warehouse.tables import MONITORS
from . import drift
from .baseline import Bins, batch_baseline
from .quality import MATURING, awaiting_quality, maturing_rows, of_quality, outcome_cells
from .readings import Reading
from .reviews import of_queues

log = logging.getLogger(__name__)
RECENT_NIGHTS = 7
FEWEST_FOR_A_BASELINE = 100


@dataclass(frozen=True)
class MonitorSummary:
    batch_date: date
    statuses: dict[str, int]
    alarms: list[str]  # the worst first
    matured: list[date]  # the batches whose quality was measured
    notes: list[str]
    breaches: list[str]


def monitor_batch(
    task: Task,
    warehouse: Warehouse | Run = None,
    day: date | None = None,
    as_of: date | None = None,
) -> MonitorSummary:
    """Check a scored batch for drift. Measure, and audit again, those whose labels have matured."""
    with running("monitor", task, warehouse) as run:
        batch, notes = find_batch(run.store, day), []
        run.batch_date, as_of = batch.date, as_of or labels_as_of(run.store, batch.date)
        versions = {batch.date: scoring_model(run.store, batch)}
        log.info("Checking for drift")
        readings = {batch: list(_drift(run, batch, versions[batch.date]))}
        definitions = task.definitions([KEY, "label"])
        matured = [b for b in awaiting_quality(run, as_of) if not b.defined_otherwise(definitions)]
        versions |= scoring_models(run.store, matured)
        measured = dict(_quality(run, matured, versions, as_of))
        for earlier, quality in measured.items():
            readings.setdefault(earlier, []).extend(quality)
            if earlier.date != batch.date and task.has_audit:
                _audit_again(run, earlier, as_of, notes)
        _write(run, batch, readings, list(measured), versions)
        every = [(of.date, reading) for of, listed in readings.items() for reading in listed]
        every.sort(key=lambda pair: -pair[1].severity)
        alarms = [
            f"{day}: {reading.sentence}" for day, reading in every if reading.status == "fail"
        ]
        current_alert().alarms += [
            f"{r.metric} of {r.subject}" for _, r in every if r.status == "fail"
        ]
        if alarms and task.gates.monitors:
            run.breaches.append(f"Monitors that raised an alarm: {len(alarms)}.")
        statuses = Counter(reading.status for _, reading in every if reading.status)
        judged = [day for day, reading in every if reading.metric == QUALITY_MARK and reading.value]
        return MonitorSummary(batch.date, {**statuses}, alarms, judged, notes, run.breaches)


def _drift(run: Run, batch: Batch, version: int) -> Iterator[Reading]:
    limits = run.task.monitor
    earlier = [other.rows for day, other in stored_batches(run.store).items() if day < batch.date]
    yield drift.of_size(batch.rows, earlier[-RECENT_NIGHTS:], limits)
    scorer = load_scorer(run.store, version)
    baseline = model_detail(run.store, version, "baseline")
    features = [feature for feature in scorer.features if feature.name not in limits.ignore]
    draw = draw_sql("monitor", run.task, identity_columns(run.task, has_several_batches=False))
    score = {"_score": "coalesce(anomaly_score, probability)"}
    sample = draw_rows(
        scored_records(run, [batch]), draw, limits.sample_rows / batch.rows, scorer.features, score
    )
    flagged, scores = flag_count(run.store, batch.date), sample["_score"].to_numpy()
    flags = [batch.rows - flagged, flagged]
    if not baseline and batch.rows >= FEWEST_FOR_A_BASELINE:
        first_met = batch_baseline(scorer, sample, scores, flags) | {FIRST_BATCH: str(batch.date)}
        set_baseline(run.store, version, first_met)
    elif baseline and not baseline["flags"] and batch.rows >= FEWEST_FOR_A_BASELINE:
        set_baseline(run.store, version, baseline | {"flags": flags})  # of a revision not evaluated
    elif baseline and baseline.get(FIRST_BATCH) == str(batch.date):
        baseline = None  # it would be compared with itself
    for feature in features:
        bins = Bins(**baseline["features"][feature.name]) if baseline else None
        yield from drift.of_feature(feature, sample, bins, limits)
    yield from drift.of_scores(scores, flags, baseline, limits)


def _quality(
    run: Run, batches: list[Batch], versions: dict[date, int], as_of: date
) -> Iterator[tuple[Batch, list[Reading]]]:
    if batches:
        log.info("Measuring quality")
        days = [batch.date for batch in batches]
        rows = with_labels(run, scored_records(run, batches), batches, as_of)
        maturing = maturing_rows(run, batches, as_of)
        tested = {v: _tested(run, v) for v in {versions[day] for day in days}}
        cells = pd.concat(
            outcome_cells(
                _as_tested(run, rows, version, [d for d in days if versions[d] == version])
            )
            for version in tested
        )
        reviews = list(of_queues(run, rows, days))
        for batch in batches:
            of_batch = cells.loc[cells["batch_date"] == batch.date]
            of_queue = [reading for day, reading in reviews if day == batch.date]
            readings = [*of_quality(of_batch, tested[versions[batch.date]], run.task), *of_queue]
            if waiting := maturing.get(batch.date):
                readings.append(Reading("quality", "quality", MATURING, waiting, n=batch.rows))
            yield batch, readings


def _tested(run: Run, version: int) -> Row:
    """A revision that was not evaluated still ranks as its fitted model did."""
    model = find_model(run.store, version)
    fitted = find_model(run.store, model.fitted_version).metrics
    return model.metrics or {n: v for n, v in fitted.items() if n not in ("precision", "recall")}


def _as_tested(run: Run, rows: Scan, version: int, days: list[date]) -> Scan:
    """Narrow some days' rows as the model's test rows were, with which they are compared."""
    where = model_detail(run.store, version, "task").get("train", {}).get("where")
    return narrowed(rows.in_partitions("batch_date", days), run.task, where, "train.where", SCORED)


def _audit_again(run: Run, batch: Batch, as_of: date, notes: list[str]) -> None:
    """An old batch that the task no longer fits must not fail every night to come."""
    try:
        audit_batch(run.task, run, batch.date, as_of)
    except InputError as refusal:
        notes.append(f"{batch.date} could not be audited again. {refusal}")


def _write(
    run: Run,
    batch: Batch,
    readings: dict[Batch, list[Reading]],
    measured: list[Batch],
    versions: dict[date, int],
) -> None:
    rows = [
        vars(reading) | made_from(of, versions[of.date]) | {"run_id": run.id}
        for of, listed in readings.items()
        for reading in listed
    ]
    tonight = f"batch_date = '{batch.date}' AND kind != 'quality'"
    matured = f"{among('batch_date', (earlier.date for earlier in measured))} AND kind = 'quality'"
    run.store.write(MONITORS, rows, replacing=f"({tonight}) OR ({matured})")
    run.rows_read, run.rows_written = batch.rows, len(rows)
