"""Outcomes that arrive after their records, matched to them by key."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from ...udfs.cleaning.rule import Rule
from ...udfs.masking import masked
from ...udfs.names import NameIndex
from ..errors import InputError
from ..history.moments import known_at, times_by_date
from ..monitor.quality import reopen
from ..records.batches import finished_batches, label_feeds, stored_batches, today
from ..records.history_spans import NEVER, stale_notes
from ..records.labels import REVIEW, late_labels, live_records
from ..records.tokens import numbers_masked, require_same_key
from ..runs.run import Run, running
from ..task import Task
from ..task.schema import KEY
from ..warehouse import large
from ..warehouse.commits import Partitions
from ..warehouse.paths import Warehouse
from ..warehouse.store import Row
from ..warehouse.tables import LABELS
from . import commit, dating, input_columns
from .date_conflicts import refuse_repeats
from .files import named_apart, open_files
from .headers import InputColumn
from .inputs import dated, find_inputs
from .label_matching import POSITION, marked_if_known, matched
from .opening import File
from .options import IngestOptions
from .staged import Fault, Staged, stage_files

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelSummary:
    known_on: date
    notes: list[str]
    ingest_id: str | None = None  # None if the files were stored already
    rows_read: int = 0
    labels: int = 0
    unmatched: int = 0
    still_unknown: int = 0
    known_already: int = 0
    rejects: int = 0
    faults: list[Fault] = field(default_factory=list)


def ingest_labels(
    task: Task,
    paths: Iterable[str | Path],
    warehouse: Warehouse | Run = None,
    options: IngestOptions | None = None,
) -> LabelSummary:
    """Store outcomes as known on `options.date`, unless a `known_on` column says otherwise."""
    options = options or IngestOptions()
    if options.by_time:
        raise InputError("--by-time is for records. A label file can have a known_on column.")
    day, notes = options.date or today(), []
    inputs = find_inputs([dated(path, day) for path in paths], notes)
    with running("ingest_labels", task, warehouse) as run, numbers_masked(task.tokens):
        if {*task.tokens} & {*task.key}:
            require_same_key(run.store)
        run.batch_date = day
        key = task.definitions([KEY])
        batches = [b for b in finished_batches(run.store).values() if not b.defined_otherwise(key)]
        source = task.source.model_copy(update={"names": (), "format": None, "sheet": None})
        files = named_apart(
            open_files(run, inputs, source, _columns(task), notes, task.label.adverse_only)
        )
        if not files:  # a feed with no chargebacks still says that there were none up to its day
            quiet = {"batch_date": day, "source_file": inputs[0].name, "path": inputs[0].path}
            commit.log_files(run, [quiet | {"ingest_id": run.id, "content": "labels"}])
            return LabelSummary(day, notes, run.id)
        _check_label_column(task, files)
        logged = label_feeds(run.store)
        same_day = {row["sha256"] for row in logged if row["batch_date"] == day}
        if not options.replace:
            files = named_apart(file for file in files if file.sha256 not in same_day)
        if not files:
            return LabelSummary(day, notes)
        refuse_repeats(files, [row for row in logged if row["batch_date"] != day], options)
        staged = stage_files(run, files)
        staged.refuse_if_above(task.source.max_rejected)
        matches = matched(task, staged, live_records(run, batches))
        matches = marked_if_known(task, matches, late_labels(run, batches), day).cache()
        run.cleanup.callback(matches.unpersist)
        summary = _counted(task, staged, matches, LabelSummary(day, notes, run.id))
        _write(run, staged, matches, day, logged)
        notes += stale_notes(run.store, task)
        run.rows_read, run.rows_written = summary.rows_read, summary.labels
        run.rows_rejected = summary.rejects
    return summary


def _columns(task: Task) -> list[InputColumn]:
    key = [input_columns.column(task, name, required=True) for name in task.key] or [
        InputColumn(Rule("of_file", "text", required=True), ("source_file",)),
        InputColumn(Rule("of_row", "integer", required=True), ("source_row",)),
    ]
    # A feed may name a column as the first file did, or as the tables do.
    key = [
        replace(
            column,
            names=(*column.names, column.rule.name),
            rule=replace(column.rule, may_be_guarded=True),
        )
        for column in key
    ]
    only_adverse = task.label.adverse_only
    label = replace(input_columns.label(task), optional=only_adverse, default=task.label.adverse[0])
    extras = {"batch_date": "date", "known_on": "date", "source": "text"}
    return [
        *key,
        label,
        *(InputColumn(Rule(n, type), (n,), optional=True) for n, type in extras.items()),
    ]


def _check_label_column(task: Task, files: Sequence[File]) -> None:
    """Without its label column a feed is all adverse, so that must not come of a misspelling."""
    for file in files:
        if "label" in file.absent and _is_review_sheet(file):
            raise InputError(
                f'{file.name}: its column of verdicts, "{task.label.column}", is missing.'
            )
        if "label" in file.absent and NameIndex(file.unused).find("label"):
            raise InputError(f'{file.name}: name the column "label" "{task.label.column}" instead.')
        if "label" in file.absent and (twins := NameIndex(file.unused).find(task.label.column)):
            raise InputError(
                f'{file.name}: "{file.unused[twins[0]]}" is not the label, "{task.label.column}". '
                "Rename it, or leave it out."
            )


def _is_review_sheet(file: File) -> bool:
    return bool(NameIndex(file.unused).find("queue_rank"))


def _counted(task: Task, staged: Staged, matches: DataFrame, summary: LabelSummary) -> LabelSummary:
    records, is_known = F.col("_records"), F.col("label").isNotNull()
    outcome = F.when(~is_known, "unknown").when(records == 0, "unmatched")
    outcome = (
        outcome.when(records > 1, "ambiguous")
        .when(F.col("_is_known"), "known")
        .otherwise("matched")
    )
    key = F.concat_ws(", ", *(F.col(name).cast("string") for name in task.record_key))
    first = F.min(F.struct(*POSITION, key, records))
    groups = matches.groupBy(outcome).agg(F.count("*"), first).collect()
    counts = {kind: count for kind, count, _ in groups}
    for kind, count, (file, row, value, candidates) in groups:
        shown = masked(value) if task.tokens else value
        example = f'{staged.files[file - 1].name} row {row:,}, key "{shown}"'
        if kind == "ambiguous":
            raise InputError(
                f"{count:,} labels are ambiguous: {example}, is in {candidates} batches. "
                "Add a batch_date column to say which record each is for."
            )
        if kind == "unmatched":
            summary.notes.append(f"The first label that matches no record is {example}.")
    return replace(
        summary,
        rows_read=staged.rows,
        labels=counts.get("matched", 0),
        unmatched=counts.get("unmatched", 0),
        still_unknown=counts.get("unknown", 0),
        known_already=counts.get("known", 0),
        rejects=staged.rejected,
        faults=staged.faults,
    )


def _write(run: Run, staged: Staged, matches: DataFrame, day: date, logged: Sequence[Row]) -> None:
    log.info("Writing labels")
    earlier = {row["ingest_id"] for row in logged}
    place = F.col("_file").cast("bigint") * 2**32 + F.col("_row")
    labels = matches.where("_records = 1 AND label IS NOT NULL AND NOT _is_known").select(
        "_record.batch_date",
        *run.task.record_key,
        "label",
        F.coalesce("known_on", F.lit(day)).alias("known_on"),
        "source",
        (place + len(earlier) * 2**46).alias("sequence"),
        F.col("_record.ingest_id").alias("record_ingest_id"),
        F.lit(run.id).alias("ingest_id"),
        "_record._time",
    )
    time = F.col("_time")
    times = times_by_date(labels, known_at(run.task, F.col("known_on"), time), time)
    reopen(run.store, times)
    large.replace(run, LABELS, labels.drop("_time"), Partitions(outside={"ingest_id": earlier}))
    of_records = [id for batch in stored_batches(run.store).values() for id in batch.origin_ids]
    commit.write_rejects(run, dating.of_one_date(staged, day), [day], [*earlier, *of_records])
    firsts, lasts = zip(NEVER, *times.values(), strict=True)
    span = {"first_time": min(firsts), "last_time": max(lasts)} if run.task.history else {}
    rows = commit.log_rows(run, _content(staged, matches), day, staged.files)
    commit.log_files(run, [row | span for row in rows])


def _content(staged: Staged, matches: DataFrame) -> str:
    """Verdicts alone are no feed: they say nothing of the records that nobody looked at."""
    is_verdict = F.lower("source") == REVIEW
    sheets = [at for at, file in enumerate(staged.files, 1) if _is_review_sheet(file)]
    return (
        "reviews"
        if matches.where(~is_verdict & ~F.col("_file").isin(sheets)).isEmpty()
        else "labels"
    )
