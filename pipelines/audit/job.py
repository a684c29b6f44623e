"""The audit job."""

import logging
from collections import Counter
from dataclasses import asdict, dataclass, field
from datetime import date

from pyspark.sql import DataFrame

from ..errors import InputError, nearest
from ..expressions import expression_faults, narrowed
from ..labels import labelled_records
from ..run import Run, running, today
from ..score.job import scored_slices
from ..task import Task
from ..task.schema import KEY
from ..warehouse import large
from ..warehouse.batches import Batch, find_batch
from ..warehouse.store import Warehouse
from ..warehouse.tables import AUDITS, SCORES
from .counts import UNKNOWN, Counts, count_groups
from .metrics import Measure, measure

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class AuditSummary:
    batch_date: date
    notes: list[str]
    model_version: int | None = None
    attributes: list[str] = field(default_factory=list)
    statuses: dict[str, int] = field(default_factory=dict)
    findings: list[Measure] = field(default_factory=list)  # those that fail, and so need review


def audit_batch(
    task: Task,
    warehouse: Warehouse | Run = None,
    day: date | None = None,
    as_of: date | None = None,
) -> AuditSummary:
    """Audit one batch, by default the latest: its labels, and its flags if it has been scored."""
    with running("audit", task, warehouse) as run:
        batch, notes = find_batch(run.store, day), []
        run.batch_date = batch.date
        if not task.protected:
            return AuditSummary(
                batch.date, ["The task has no protected column, so it has no audit."]
            )
        batch.require(task.definitions([KEY, *map(task.group_column, task.protected)]))
        version = _scoring_model(run, batch)
        rows = _audited_rows(run, batch, as_of or today(), version is not None)
        log.info("Auditing %s records", f"{batch.rows:,}")
        with expression_faults("audit.where"):
            counts = count_groups(rows, task, version is not None)
        if not counts:
            why = "audit.where leaves no record with" if task.audit.where else "No record has"
            raise InputError(
                f"{why} a score or a label on {batch.date}, so nothing can be audited."
            )
        measures = _measures(task, counts, notes)
        _write(run, batch, version, measures)
        statuses = Counter(m.status for m in measures if m.status)
        findings = [m for m in measures if m.status == "fail"]
        return AuditSummary(batch.date, notes, version, [*task.protected], {**statuses}, findings)


def _scoring_model(run: Run, batch: Batch) -> int | None:
    if not (scored := scored_slices(run.store, batch.date)):
        return None
    if {part["ingest_id"] for part in scored} != set(batch.ingest_ids):
        raise InputError(
            f"The records of {batch.date} have changed since they were scored. "
            "Run `nightscore score` first."
        )
    return scored[0]["model_version"]


def _audited_rows(run: Run, batch: Batch, as_of: date, has_scores: bool) -> DataFrame:
    rows = narrowed(labelled_records(run, [batch], as_of), run.task.audit.where, "audit.where")
    if not has_scores:
        return rows
    identity = ["batch_date", "ingest_id", *run.task.record_key]
    scores = large.read(run.spark, run.store, SCORES).where(f"batch_date = '{batch.date}'")
    return rows.join(scores.select(*identity, "flag", "seen_in_training"), identity, "inner")


def _measures(task: Task, counts: Counts, notes: list[str]) -> list[Measure]:
    references = {name: _reference(task, name, counts, notes) for name in task.protected}
    measures = []
    for (subject, attribute), groups in counts.items():
        # A default or a fraud is nobody's decision, so its rates are shown but not judged.
        limits = task.audit if subject == "model" or task.kind == "denial" else None
        measures += measure(subject, attribute, groups, references[attribute], limits)
    return measures


def _reference(task: Task, attribute: str, counts: Counts, notes: list[str]) -> str:
    """The task's choice as the records spell it, or else the largest known group."""
    groups = counts.get(("model", attribute)) or counts["observed", attribute]
    if not (chosen := task.protected[attribute]):
        return max(groups, key=lambda name: (name != UNKNOWN, groups[name]["all"].rows))
    spellings = {name.lower(): name for name in groups}
    if chosen.lower() not in spellings:
        notes.append(
            f'{attribute}: no record is in the reference group "{chosen}", so no group could be '
            f"compared. {nearest(chosen, groups)}"
        )
    return spellings.get(chosen.lower(), chosen)


def _write(run: Run, batch: Batch, version: int | None, measures: list[Measure]) -> None:
    shared = {"batch_date": batch.date, "segment": "all", "ingest_id": batch.ingest_ids[-1]}
    rows = [
        asdict(m)
        | shared
        | {"run_id": run.id, "model_version": version if m.subject == "model" else None}
        for m in measures
    ]
    run.store.write(AUDITS, rows, replacing=f"batch_date = '{batch.date}' AND segment = 'all'")
    run.rows_read, run.rows_written = batch.rows, len(rows)
