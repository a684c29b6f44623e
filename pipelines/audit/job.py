"""The audit job."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date

import pandas as pd
import pyarrow as pa

from ...udfs.names import snake_case
from ..engine.scan import Scan
from ..errors import InputError, nearest
from ..records.batches import Batch, batches_between, find_batch
from ..records.expressions import narrowed
from ..records.labels import labels_as_of, with_labels
from ..records.provenance import scoring_models
from ..records.scored import SCORED, scored_records
from ..runs.run import Run, running
from ..task import Task
from ..task.schema import KEY
from ..warehouse.paths import Warehouse
from ..warehouse.store import quoted
from ..warehouse.tables import AUDITS
from . import peers
from .counts import count_groups
from .findings import Finding, findings
from .groups import reference_groups
from .metrics import measure_groups
from .sums import ESTIMATED_RACE, audited_attributes

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class AuditSummary:
    batch_date: date
    first_date: date
    notes: list[str]
    segmenting: str = "all"
    model_versions: list[int] = field(default_factory=list)
    attributes: list[str] = field(default_factory=list)
    statuses: dict[str, int] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    breaches: list[str] = field(default_factory=list)


def audit_batch(
    task: Task,
    warehouse: Warehouse | Run = None,
    day: date | None = None,
    as_of: date | None = None,
    by: Sequence[str] = (),
    first_day: date | None = None,
    lender: str | None = None,
) -> AuditSummary:
    """Audit the labels and flags of a batch, by default the latest, or of all from a first day.

    `by` names columns to audit each segment of. `lender` is an LEI to compare with its peers.
    """
    by, lender = sorted({snake_case(name) for name in by}), lender and lender.strip().upper()
    if lender and not task.protected:
        raise InputError("--lender needs a protected column.")
    used = [KEY, *map(task.group_column, task.protected), *segment_columns(task, by, lender)]
    with running("audit", task, warehouse) as run:
        notes: list[str] = []
        batches = (
            batches_between(run.store, first_day, day)
            if first_day
            else [find_batch(run.store, day)]
        )
        dates = run.batch_date, _ = batches[-1].date, batches[0].date
        if not task.has_audit:
            return AuditSummary(*dates, ["The task has no protected column, so it has no audit."])
        for batch in batches:
            batch.require(task.definitions([*used, *task.audit.columns]))
        versions = {} if lender else scoring_models(run.store, batches)
        rows = audited_rows(run, batches, as_of)
        log.info("Auditing %s records", f"{sum(batch.rows for batch in batches):,}")
        if lender:
            measured = peers.against_peers(rows, task, lender, notes)
        else:
            measured = _measured(run, rows, by, sorted(set(versions.values())), notes)
        segmenting = f"peers of {lender}" if lender else ", ".join(by) or "all"
        _write(run, batches, segmenting, measured)
        flagged = findings(measured)
        if flagged and task.gates.audit:
            run.breaches.append(f"Checks of {run.batch_date} that need review: {len(flagged):,}.")
        return AuditSummary(
            *dates,
            notes,
            segmenting,
            sorted(set(versions.values())),
            list(task.protected) if lender else _attributes(task),
            _statuses(measured),
            flagged,
            run.breaches,
        )


def _attributes(task: Task) -> list[str]:
    estimated = [ESTIMATED_RACE] if task.audit.estimate_race else []
    return [*audited_attributes(task), *estimated]


def _statuses(measured: pa.Table) -> dict[str, int]:
    counts = measured["status"].drop_null().value_counts().to_pylist()
    return {count["values"]: count["counts"] for count in counts}


def segment_columns(task: Task, by: Sequence[str], lender: str | None) -> Sequence[str]:
    if lender and (by or task.source.format != "hmda"):
        raise InputError("--lender compares one lender of an HMDA task, and takes no --by.")
    for name in by:
        if name not in task.stored_columns:
            raise InputError(
                f'--by: "{name}" is not a column. {nearest(name, task.stored_columns)}'
            )
    return peers.COLUMNS if lender else by


def audited_rows(run: Run, batches: Sequence[Batch], as_of: date | None) -> Scan:
    task, as_of = run.task, as_of or labels_as_of(run.store, batches[-1].date)
    rows = with_labels(run, scored_records(run, batches), batches, as_of)
    if task.source.format:
        # Nobody applied to the buyer of a loan, and it need not report their groups.
        rows = rows.where(f"action_taken IS DISTINCT FROM {peers.PURCHASED}")
    # A condition on the decisions would bias their audit.
    return narrowed(rows, task, task.audit.where, "audit.where", hidden=SCORED)


def _measured(
    run: Run, rows: Scan, by: Sequence[str], versions: Sequence[int], notes: list[str]
) -> pa.Table:
    task, tables = run.task, []
    if task.protected:
        tables += _by_protected_columns(run, rows, by, versions, notes)
    if task.audit.estimate_race:
        from .estimated_race import by_estimated_race

        tables += by_estimated_race(rows, task, by, notes)
    if not any(tables):
        why = "audit.where leaves no record with" if task.audit.where else "No record has"
        raise InputError(
            f"{why} a score or a label on {run.batch_date}, so nothing can be audited."
        )
    return pa.concat_tables(tables)


def _by_protected_columns(
    run: Run, rows: Scan, by: Sequence[str], versions: Sequence[int], notes: list[str]
) -> Iterator[pa.Table]:
    task, references = run.task, dict(run.task.protected)
    counts: pd.DataFrame = count_groups(rows, task, by)
    if has_outcomes := counts["audited"].sum() > 0:
        yield measure_groups(counts, task, notes)
        chosen = reference_groups(counts, task, notes=[])
        references = {attribute: chosen[attribute] for attribute in references}
    if task.audit.controls or task.audit.pricing:
        from .controls import controlled_gaps

        yield from controlled_gaps(rows, task, versions, by, references, notes)
    if has_outcomes and task.audit.proxies and not by:
        from .fitted import fitted_measures  # most nights need none of its libraries

        yield from fitted_measures(run, rows, counts, notes)


def _write(run: Run, batches: Sequence[Batch], segmenting: str, measured: pa.Table) -> None:
    first, last = batches[0], batches[-1]
    audit = {"batch_date": last.date, "first_date": first.date, "segmenting": segmenting}
    for name, value in (audit | {"ingest_id": last.ingest_ids[-1], "run_id": run.id}).items():
        measured = measured.append_column(name, pa.repeat(value, len(measured)))
    replaced = " AND ".join(f"{name} = {quoted(value)}" for name, value in audit.items())
    run.store.write(AUDITS, measured, replacing=replaced)
    run.rows_read, run.rows_written = sum(batch.rows for batch in batches), len(measured)
