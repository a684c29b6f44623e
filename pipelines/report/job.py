"""Runs `nightscore report`: gathers a night's results and writes them as one page."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path

from ..records.batches import Batch, find_batch
from ..records.history_spans import stale_notes
from ..records.points_table import PointsTable, points_table
from ..records.provenance import scored_models
from ..records.versions import ModelVersion
from ..runs.journal import latest_runs
from ..runs.run import Run
from ..task import Task
from ..warehouse.paths import Warehouse
from ..warehouse.registry import ModelCard, find_model, load_scorer, model_cards, model_detail
from ..warehouse.store import Row, Store, task_store
from ..warehouse.tables import MODELS
from . import attention, fairness, index, night, trends
from .charts import curve_plots
from .model_size import model_size
from .page import render, save


@dataclass(frozen=True)
class ReportSummary:
    batch_date: date
    file: str
    attention: list[str]


def write_report(
    task: Task,
    warehouse: Warehouse | Run = None,
    day: date | None = None,
    output: str | Path | None = None,
) -> ReportSummary:
    """Write one batch, by default the latest, as a self-contained HTML page."""
    store = warehouse.store if isinstance(warehouse, Run) else task_store(task, warehouse)
    batch = find_batch(store, day)
    version = scored_models(store, [batch]).get(batch.date)
    model = find_model(store, version) if version else None
    audit, rejects = fairness.audit_rows(store, batch, version), night.rejects(store, batch)
    current = batch.date, batch.ingest_ids[-1], version
    readings = [
        row
        for row in trends.readings(store, batch.date)
        if row["batch_date"] < batch.date
        or (row["batch_date"], row["ingest_id"], row["model_version"]) == current
    ]
    tonight = [row for row in readings if row["batch_date"] == batch.date]
    failed = fairness.failed(audit)
    failures = [] if isinstance(warehouse, Run) else list(_failures(store, batch))
    sentences = [
        *failures,
        *([] if audit and not model_cards(store) else _missing_steps(task, model, audit, tonight)),
        *stale_notes(store, task, [batch.date]),
        *attention.audit_sentences(failed),
        *attention.alarm_sentences(readings, batch.date),
        *_overdue(task, store, batch.date),
        *_cautions(model, sum(kind["n"] for kind in rejects)),
    ]
    drift = [
        row
        for row in tonight
        if (row["kind"], row["metric"]) == ("feature", "psi") and row["value"] is not None
    ]
    page = render(
        "report.html",
        {} if output else index.links(store, batch.date),
        task=task,
        batch=batch,
        attention=sentences,
        rejects=rejects,
        scores=night.scores(store, task, batch, model) if model else None,
        queue=night.queue(store, task, batch, model, updates=False) if model else None,
        updates=night.queue(store, task, batch, model, updates=True) if model else None,
        audit=audit,
        failed=failed,
        to_watch=attention.subjects(attention.with_status(readings, batch.date, "warn")),
        panels=fairness.panels(task, audit),
        controlled=fairness.after_controls(audit),
        prices=fairness.of_metric(audit, "controlled_price_gap"),
        drift=sorted(drift, key=lambda row: -row["value"])[: night.SHOWN],
        trends=list(trends.trend_plots(readings)),
        model=model,
        card=_model_details(store, model) if model else None,
        scorecard=_scorecard(store, model) if model else None,
        written_at=datetime.now(UTC),
    )
    file = save(page, store, str(batch.date), output)
    if not output:
        state = "failed" if failures else "attention" if sentences else "clear"
        index.note_night(store, batch.date, state, sentences)
        index.write_indexes(store)
    return ReportSummary(batch.date, file, sentences)


def _overdue(task: Task, store: Store, day: date) -> list[str]:
    nights = [card.night or card.trained_at.date() for card in model_cards(store)]
    if nights and task.retrain.every_days and (day - max(nights)).days >= task.retrain.every_days:
        return [f"Retraining is due, but there is no model since {max(nights)}. `train` says why."]
    return []


def _missing_steps(
    task: Task, model: ModelCard | None, audit: list[Row], readings: list[Row]
) -> Iterator[str]:
    if not model:
        yield "This batch has no current scores."
    elif not readings:
        yield "These scores have not been checked for drift."
    if task.has_audit and not audit:
        yield "This batch has no current fairness audit."


def _failures(store: Store, batch: Batch) -> Iterator[str]:
    jobs = [job for job, run in latest_runs(store, batch.date).items() if run["status"] == "failed"]
    for job in [job for job in jobs if job != "nightly"] or jobs:
        yield f"The last run of {job} for this batch failed. The table runs has its error."


def _cautions(model: ModelCard | None, rejected: int) -> Iterator[str]:
    if rejected:
        yield f"{rejected:,} of the input's rows could not be read, and got no decision."
    if model and model.group_at_decision:
        yield f"The model reads each person's {model.group_at_decision} to decide."
    if model and model.protected_features:
        yield f"The model has protected features: {', '.join(model.protected_features)}."


def _scorecard(store: Store, model: ModelCard) -> PointsTable | None:
    if model.model_name != "scorecard":
        return None
    return points_table(ModelVersion.load(store, model.model_version, reasons=0))


def _model_details(store: Store, model: ModelCard) -> Row:
    """Return what the page shows of a model beyond its `ModelCard`."""
    version = model.model_version
    details = {
        name: model_detail(store, version, name)
        for name in ("task", "importance", "libraries", "curves", "fitting")
    }
    (origin,) = store.rows(MODELS, f"model_version = {version}", ["run_id", "records_version"])
    curves = {"model": details["curves"]} if details["curves"] else {}
    size = model_size(load_scorer(store, version).model)
    return details | origin | {"plots": curve_plots(curves), "size": size}
