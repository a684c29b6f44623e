"""Outcomes that arrive after their records, matched to them by key."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import pyarrow as pa

from ...udfs.aggregation import Aggregate
from ...udfs.cleaning.rule import Rule
from ...udfs.expressions.tree import Literal
from ...udfs.masking import masked
from ...udfs.names import NameIndex
from ...udfs.repeats import FILE_NUMBER
from ..engine.scan import Scan
from ..errors import InputError
from ..history.moments import label_known_at, times_by_date
from ..records.batches import finished_batches, label_feeds, stored_batches, today
from ..records.cases import refresh_cases
from ..records.expressions import key_text_sql
from ..records.history_spans import NEVER, stale_notes
from ..records.provenance import mark_quality_stale
from ..records.tokens import numbers_masked, require_same_key
from ..runs.run import Run, running
from ..task import Task
from ..task.columns import has_date_parameter
from ..task.schema import KEY
from ..warehouse.commits import Partitions
from ..warehouse.paths import Warehouse
from ..warehouse.store import Row
from ..warehouse.tables import LABELS
from . import commit, dating, input_columns
from .date_conflicts import refuse_repeats
from .files import cut_short_notes, hashed, named_apart, open_files
from .headers import InputColumn
from .inputs import Input
from .label_matching import is_verdict, matched
from .opening import File
from .options import IngestOptions
from .review_sheets import is_review_sheet, note_columns, with_notes
from .schemas import labels_schema
from .sources import Given, given_inputs, label_source, listed_inputs
from .staged import Fault, Staged, cleaned_rows, stage_files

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
    paths: Given = None,
    warehouse: Warehouse | Run = None,
    options: IngestOptions | None = None,
) -> LabelSummary:
    """Store outcomes as known on `options.date`, unless a `known_on` column says otherwise.

    With no paths, it takes those of the task's label table or query that were known by then.
    """
    options, given = options or IngestOptions(), listed_inputs(paths)
    if options.by_time:
        raise InputError("--by-time is for records. A label file can have a known_on column.")
    day, notes = options.date or today(), []
    inputs = given_inputs(given, day, notes) if given else [label_source(task, day)]
    with running("ingest_labels", task, warehouse) as run, numbers_masked(task.tokens):
        if {*task.tokens} & {*task.key}:
            require_same_key(run.store)
        run.batch_date = day
        key = task.definitions([KEY])
        batches = [b for b in finished_batches(run.store).values() if not b.defined_otherwise(key)]
        files, noted = _opened(run, inputs, notes, task.label.adverse_only or not given)
        logged = label_feeds(run.store)
        if not files:  # a feed with no chargebacks still says that there were none up to its day
            quiet = {"batch_date": day, "source_file": inputs[0].name, "path": inputs[0].path}
            commit.log_files(run, [quiet | {"ingest_id": run.id, "content": "labels"}])
            return LabelSummary(day, notes, run.id)
        if given and not (files := _new_files(run, files, logged, options, notes)):
            refresh_cases(run.store, task)  # the run that stored them may have died before this
            return LabelSummary(day, notes)
        staged = stage_files(run, files, with_notes(cleaned_rows(run, files), noted))
        staged.refuse_if_above(task.source.max_rejected)
        if not given:
            staged = _known_by(staged, day)
        matches = matched(run, staged, batches, day)
        summary = _counted(task, staged, matches, LabelSummary(day, notes, run.id))
        is_logged = any(r["batch_date"] == day and r["content"] == "labels" for r in logged)
        if is_logged and not (given or summary.labels):
            return replace(summary, ingest_id=None)
        _write(run, staged, matches, day, logged)
        refresh_cases(run.store, task)
        notes += [] if run.parent else stale_notes(run.store, task)
        run.rows_read, run.rows_written = summary.rows_read, summary.labels
        run.rows_rejected = summary.rejects
    return summary


def _opened(
    run: Run, inputs: Sequence[Input], notes: list[str], may_be_empty: bool
) -> tuple[list[File], list[InputColumn]]:
    """Return the files, and the columns that reviewers have added to any sheet of the queue."""
    source = run.task.source.without_layout
    columns = _columns(run.task, inputs[0])
    of_files: list[str] = []
    files = open_files(run, inputs, source, columns, of_files, may_be_empty)
    _check_label_column(run.task, files)
    if run.task.label.event and not all(map(is_review_sheet, files)):
        raise InputError("The task's labels come from label.event, so it takes no file of them.")
    if noted := note_columns(files):
        of_files.clear()
        files = open_files(run, inputs, source, [*columns, *noted], of_files, may_be_empty)
    notes += of_files
    return named_apart(files), noted


def _new_files(
    run: Run, files: list[File], logged: Sequence[Row], options: IngestOptions, notes: list[str]
) -> list[File]:
    files = hashed(run, files)
    notes += cut_short_notes(files)
    same_day = {row["sha256"] for row in logged if row["batch_date"] == run.batch_date}
    if not options.replace:
        files = named_apart(file for file in files if file.sha256 not in same_day)
    refuse_repeats(files, [row for row in logged if row["batch_date"] != run.batch_date], options)
    return files


def _known_by(staged: Staged, day: date) -> Staged:
    """A table holds later nights' outcomes too, which a backfill must not see."""
    records = staged.records.where(f"known_on IS NULL OR known_on <= DATE '{day}'")
    return replace(staged, records=records)


def _columns(task: Task, input: Input) -> list[InputColumn]:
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
    label = replace(
        input_columns.label(task),
        optional=only_adverse,
        default=task.label.adverse[0],
        advice="If every row is an adverse outcome, set label.adverse_only.",
    )
    extras = {"batch_date": "date", "source": "text"}
    return [
        *key,
        label,
        *(InputColumn(Rule(n, type), (n,), optional=True) for n, type in extras.items()),
        *_time_columns(task, input),
    ]


def _time_columns(task: Task, input: Input) -> list[InputColumn]:
    """The task's own table must say when each outcome became known, unless its query does."""
    if not input.setting:
        names = (*filter(None, [task.label.known_on]), "known_on")
        return [InputColumn(Rule("known_on", "date"), names, optional=True)]
    is_needed = bool(task.label.known_on) or not has_date_parameter(task.label.query)
    names = (task.label.known_on or "known_on",)
    advice = "Name in label.known_on the column that says when each outcome became known."
    return [
        InputColumn(Rule(name, type, required=is_needed), names, not is_needed, advice=advice)
        for name, type in {"known_on": "date", "known_at": "timestamp"}.items()
    ]


def _check_label_column(task: Task, files: Sequence[File]) -> None:
    """Without its label column a feed is all adverse, so that must not come of a misspelling."""
    for file in files:
        if "label" in file.absent and is_review_sheet(file):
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


def _counted(task: Task, staged: Staged, matches: Scan, summary: LabelSummary) -> LabelSummary:
    outcome = (
        "CASE WHEN label IS NULL THEN 'unknown' WHEN _records = 0 THEN 'unmatched' "
        "WHEN _records > 1 THEN 'ambiguous' WHEN _is_stored THEN 'known' ELSE 'matched' END"
    )
    matches = matches.with_columns({"_outcome": outcome, "_key": key_text_sql(task.record_key)})
    groups = matches.aggregate(["_outcome"], rows=Aggregate("count", "_sequence"))
    counts = {group["_outcome"]: group["rows"] for group in groups.to_pylist()}
    for kind in sorted(counts.keys() & {"ambiguous", "unmatched"}):
        shown_columns = [FILE_NUMBER, "_row_given", "_key", "_records"]
        first = matches.where_in("_outcome", [kind]).first(shown_columns) or {}
        file, row = first[FILE_NUMBER], first["_row_given"]
        shown = masked(first["_key"]) if task.tokens else first["_key"]
        example = f'{staged.files[file - 1].name} row {row:,}, key "{shown}"'
        if kind == "ambiguous":
            raise InputError(
                f"{counts[kind]:,} labels are ambiguous: {example}, is in {first['_records']} "
                "batches. Add a batch_date column to say which record each is for."
            )
        if kind == "unmatched":
            summary.notes.append(f"The first label that matches no record is {example}.")
    return replace(
        summary,
        rows_read=sum(counts.values()) + staged.rejected,
        labels=counts.get("matched", 0),
        unmatched=counts.get("unmatched", 0),
        still_unknown=counts.get("unknown", 0),
        known_already=counts.get("known", 0),
        rejects=staged.rejected,
        faults=staged.faults,
    )


def _write(run: Run, staged: Staged, matches: Scan, day: date, logged: Sequence[Row]) -> None:
    log.info("Writing labels")
    earlier = {row["ingest_id"] for row in logged}
    computed = {
        "batch_date": "_record_date",
        "known_on": f"coalesce(known_on, DATE '{day}')",
        "sequence": f"_sequence + {len(earlier) * 2**46}",
        "record_ingest_id": "_record_ingest_id",
        "_is_verdict": is_verdict(matches),
        "review_entity": "if(_is_verdict, _entry, NULL)",
        "ingest_id": Literal(run.id, pa.string()),
    }
    news = matches.where("_records = 1 AND label IS NOT NULL AND NOT _is_stored").with_columns(
        computed
    )
    batches = stored_batches(run.store).values()
    times = times_by_date(news, label_known_at(run.task, batches, news), news["_time"])
    rejects = commit.reject_files(run, replace(staged, rejects=dating.on_date(staged.rejects, day)))
    mark_quality_stale(run.store, times)
    columns = labels_schema(run.task).names
    run.replace(LABELS, news, columns, Partitions(outside={"ingest_id": earlier}))
    of_records = [id for batch in batches for id in batch.origin_ids]
    commit.commit_rejects(run, rejects, commit.replaced_partitions([day], [*earlier, *of_records]))
    firsts, lasts = zip(NEVER, *times.values(), strict=True)
    span = {"first_time": min(firsts), "last_time": max(lasts)} if run.task.history else {}
    rows = commit.log_rows(run, _content(staged, matches), day, staged.files)
    commit.log_files(run, [row | span for row in rows])


def _content(staged: Staged, matches: Scan) -> str:
    """Verdicts alone are no feed: they say nothing of the records that nobody looked at."""
    sheets = [number for number, file in enumerate(staged.files, 1) if is_review_sheet(file)]
    tests = {
        "_is_verdict": is_verdict(matches),
        "_is_of_sheet": matches.is_in(FILE_NUMBER, sheets),
    }
    others = matches.with_columns(tests).where("NOT (_is_verdict OR _is_of_sheet)")
    return "labels" if staged.files[0].input.setting or others.first(["source"]) else "reviews"
