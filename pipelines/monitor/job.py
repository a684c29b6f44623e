"""The monitor job."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from pyspark.sql import functions as F

from ...udfs.scoring import feature_columns
from ..audit.job import audit_batch
from ..errors import InputError
from ..records.batches import (
    Batch,
    find_batch,
    flag_count,
    scoring_model,
    scoring_models,
    stored_batches,
)
from ..records.labels import label_columns, labels_as_of, with_labels
from ..records.scored import scored_records
from ..runs.run import Run, running
from ..task import Task
from ..task.schema import KEY
from ..warehouse.paths import Warehouse
from ..warehouse.registry import load_scorer, model_detail
from ..warehouse.store import among
from ..warehouse.tables import MONITORS
from . import drift
from .baseline import Bins
from .quality import JUDGED, MARK, awaiting_quality, of_quality, outcome_cells
from .readings import Reading
from .reviews import of_queues

log = logging.getLogger(__name__)
RECENT_NIGHTS = 7


@dataclass(frozen=True)
class MonitorSummary:
    batch_date: date
    statuses: dict[str, int]
    alarms: list[str]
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
        for earlier, own in measured.items():
            readings.setdefault(earlier, []).extend(own)
            if earlier.date != batch.date and task.protected:
                _audit_again(run, earlier, as_of, notes)
        _write(run, batch, readings, list(measured), versions)
        every = [(of.date, reading) for of, own in readings.items() for reading in own]
        alarms = [
            f"{day}, {reading.sentence}" for day, reading in every if reading.status == "fail"
        ]
        run.breaches += [f"Monitors that raised an alarm: {len(alarms)}."] * bool(
            alarms and task.gates.monitors
        )
        statuses = Counter(reading.status for _, reading in every if reading.status)
        judged = [day for day, reading in every if reading.metric == MARK and reading.value]
        return MonitorSummary(batch.date, {**statuses}, alarms, judged, notes, run.breaches)


def _drift(run: Run, batch: Batch, version: int) -> Iterator[Reading]:
    limits = run.task.monitor
    earlier = [own.rows for day, own in stored_batches(run.store).items() if day < batch.date]
    yield drift.of_size(batch.rows, earlier[-RECENT_NIGHTS:], limits)
    scorer = load_scorer(run.store, version)
    baseline = model_detail(run.store, version, "baseline")
    features = [feature for feature in scorer.features if feature.name not in limits.ignore]
    columns = [*(feature.name for feature in features), "anomaly_score", "probability"]
    drawn = scored_records(run, [batch], columns, limits.sample_rows / batch.rows)
    score = F.coalesce("anomaly_score", "probability").alias("probability")
    sample = drawn.select(*feature_columns(features), score).toArrow().to_pandas()
    for feature in features:
        bins = Bins(**baseline["features"][feature.name]) if baseline else None
        yield from drift.of_feature(feature, sample, bins, limits)
    flagged, scores = flag_count(run.store, batch.date), sample["probability"].to_numpy()
    yield from drift.of_scores(scores, [batch.rows - flagged, flagged], baseline, limits)


def _quality(
    run: Run, batches: list[Batch], versions: dict[date, int], as_of: date
) -> Iterator[tuple[Batch, list[Reading]]]:
    if batches:
        log.info("Measuring quality")
        days = [batch.date for batch in batches]
        rows = scored_records(run, batches, [*label_columns(run), *JUDGED])
        cells = outcome_cells(with_labels(run, rows, batches, as_of))
        tested = {v: model_detail(run.store, v, "metrics") for v in {versions[day] for day in days}}
        reviews = list(of_queues(run, batches, as_of))
        for batch in batches:
            own = cells.loc[cells["batch_date"] == batch.date]
            of_queue = [reading for day, reading in reviews if day == batch.date]
            yield batch, [*of_quality(own, tested[versions[batch.date]], run.task), *of_queue]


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
        vars(reading)
        | {"batch_date": of.date, "ingest_id": of.ingest_ids[-1]}
        | {"model_version": versions[of.date], "run_id": run.id}
        for of, own in readings.items()
        for reading in own
    ]
    tonight = f"batch_date = '{batch.date}' AND kind != 'quality'"
    matured = f"{among('batch_date', (own.date for own in measured))} AND kind = 'quality'"
    run.store.write(MONITORS, rows, replacing=f"({tonight}) OR ({matured})")
    run.rows_read, run.rows_written = batch.rows, len(rows)
