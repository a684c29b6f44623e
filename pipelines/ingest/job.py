"""The ingest job: stage the files, check the whole batch, and only then write."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from ..engine.scan import Scan
from ..errors import InputError, NightscoreError, listed
from ..history.features import with_history
from ..history.logged import with_spans
from ..records import states
from ..records.batches import Batch, label_feeds, stored_batches, today
from ..records.history_spans import files_of, stale_notes
from ..records.tokens import numbers_masked, require_same_key
from ..records.workspace import live_records
from ..runs.run import Run, running
from ..task import Task
from ..warehouse.paths import Warehouse
from . import commit, dating, input_columns, label_files
from .date_conflicts import (
    cleaning,
    dates_to_write,
    refuse_grown_table,
    refuse_repeats,
    refuse_stragglers,
)
from .derived import with_derived, with_derived_in_tasks
from .duplicates import without_duplicates
from .files import cut_short_notes, hashed, named_apart, open_files
from .opening import File
from .options import IngestOptions
from .overlaps import refuse_overlap, refuse_same_start
from .sources import Given, given_inputs, has_source, listed_inputs, record_source
from .staged import Change, Fault, Staged, cleaned_rows, stage_files


@dataclass(frozen=True)
class IngestSummary:
    batch_dates: list[date]
    notes: list[str]
    ingest_id: str | None = None  # None if the files were stored already
    rows_read: int = 0
    records: int = 0
    rejects: int = 0
    replaced: int = 0  # stored records that gave way
    faults: list[Fault] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)


def ingest_files(
    task: Task,
    paths: Given = None,
    warehouse: Warehouse | Run = None,
    options: IngestOptions | None = None,
) -> IngestSummary:
    """Clean files, tables or a DataFrame into one date's records, or into a batch per period.

    With no paths, it takes the date's rows of the task's source.
    """
    options, given = options or IngestOptions(), listed_inputs(paths)
    if not given and (options.append or options.by_time):
        raise InputError("--append and --by-time are for paths. For a range of dates, give --from.")
    notes: list[str] = []
    dated_by = dating.dating_column(task) if options.by_time else None
    day = options.date or today()
    inputs = given_inputs(given, day, notes) if given else [record_source(task, day)]
    inputs, label_inputs = label_files.set_apart(task, inputs)
    columns = input_columns.record_columns(task, (dated_by,) if dated_by else (), options.date)
    with running("ingest", task, warehouse) as run, numbers_masked(task.tokens):
        run.batch_date = day
        if task.tokens:
            require_same_key(run.store)
        files = open_files(run, inputs, task.source, columns, notes)
        labels = label_files.open_label_files(run, label_inputs)
        notes += _absences(task, files, labels)
        summary = _Ingest(run, options, labels, stored_batches(run.store), notes).of(
            files, dated_by
        )
        notes += [] if run.parent else stale_notes(run.store, task)
        run.batch_date = max(summary.batch_dates)
        run.rows_read, run.rows_written = summary.rows_read, summary.records
        run.rows_rejected = summary.rejects
    return summary


@dataclass(frozen=True)
class _Ingest:
    run: Run
    options: IngestOptions
    labels: dict[str, File]
    batches: dict[date, Batch]
    notes: list[str]

    def of(self, files: list[File], dated_by: str | None) -> IngestSummary:
        day = self.options.date or today()
        in_reach = [b for b in self.batches.values() if dated_by or b.date == day]
        if in_reach and (self.options.append or not dated_by):
            files = hashed(self.run, files)
        if in_reach and self.options.append:
            stored = {row["sha256"] for batch in in_reach for row in batch.files}
            files = [file for file in files if file.sha256 not in stored] or files
        taken = [row["source_file"] for b in in_reach for row in b.files if self.options.append]
        files = named_apart(files, taken)
        if dated_by and self.options.by_time:
            rows = dating.in_periods(cleaned_rows(self.run, files), dated_by, self.options.by_time)
            staged = self._staged(files, rows, dated_by)
            periods = dating.find_periods(staged, dated_by, self.options.by_time)
            staged, brought = periods.staged, periods.files
            dates = self._dates_to_write(brought)
            if self.options.replace:
                refuse_stragglers({day: periods.records[day] for day in dates}, self.batches)
        else:
            if in_reach and not self._dates_to_write({day: files}):
                return self._unchanged({day: files})
            staged = self._staged(
                files, dating.on_date(cleaned_rows(self.run, files), day), day=day
            )
            staged = replace(staged, rejects=dating.on_date(staged.rejects, day))
            brought = {day: list(staged.files)}
            dates = self._dates_to_write(brought)
        return self._stored(staged, brought, dates) if dates else self._unchanged(brought)

    def _staged(
        self, files: list[File], rows: Scan, dated_by: str | None = None, day: date | None = None
    ) -> Staged:
        """Clean the files. Where they can, the same tasks derive columns and write in place."""
        run, task = self.run, self.run.task
        derived = None if self.labels else with_derived_in_tasks(rows, task, files)
        in_place_on = day if derived and not task.history_columns else None
        staged = stage_files(run, files, derived or rows, task.key, dated_by, in_place_on)
        self.notes.extend(cut_short_notes(staged.files))
        staged.require_stated_rows()
        staged.refuse_if_above(task.source.max_rejected)
        if derived:
            return staged
        staged = label_files.with_label_files(run, staged, self.labels)
        return replace(staged, records=with_derived(staged.records, task, files))

    def _with_labels(self, files: Sequence[File]) -> list[File]:
        paths = [file.input.path for file in files]
        return [*files, *(self.labels[path] for path in paths if path in self.labels)]

    def _dates_to_write(self, brought: dict[date, list[File]]) -> list[date]:
        with_labels = {day: self._with_labels(files) for day, files in brought.items()}
        dates = dates_to_write(with_labels, self.batches, self.run.task, self.options)
        if self.run.task.source.is_dated and any(f[0].input.setting for f in brought.values()):
            return dates  # no other date has the same rows, even if it has the same values
        files = {file.name: file for day in dates for file in brought[day]}
        elsewhere = [row for b in self.batches.values() if b.date not in brought for row in b.files]
        refuse_grown_table(list(files.values()), elsewhere, self.options)
        refuse_repeats(list(files.values()), elsewhere, self.options)
        if not (self.run.task.key or self.options.allow_repeat):
            refuse_same_start(list(files.values()))
        return dates

    def _unchanged(self, brought: dict[date, list[File]]) -> IngestSummary:
        if any(self.batches[day].cleaning != {cleaning(self.run.task)} for day in brought):
            self.notes.append(
                "The task or Nightscore has changed since; --replace cleans the files again."
            )
        return IngestSummary(list(brought), self.notes)

    def _stored(
        self, staged: Staged, brought: dict[date, list[File]], dates: list[date]
    ) -> IngestSummary:
        run, task = self.run, self.run.task
        grown = [self.batches[day] for day in dates if day in self.batches and self.options.append]
        kept = [id for batch in grown for id in batch.origin_ids]
        if len(dates) < len(brought):
            staged = dating.only(staged, dates)
            self.notes.append(f"{len(brought) - len(dates):,} batches were stored already.")
        stored = live_records(run, grown) if grown else None
        if stored and not (task.key or self.options.allow_repeat):
            refuse_overlap(staged, stored)
        if task.key:
            staged = without_duplicates(staged, task.key, stored)
            staged.refuse_if_above(task.source.max_rejected)
        size, batches = staged.rows // len(dates), []
        for day in dates:
            logged = commit.log_rows(run, "records", day, self._with_labels(brought[day]))
            batches.append(Batch(day, tuple(logged), size))
        replacing = commit.replaced_partitions(dates, kept)
        commit.check_types(run, replacing)
        if task.label.event:
            batches = commit.with_months(run, staged.records, batches)
        if task.history_columns:
            others = [b for b in self.batches.values() if kept or b.date not in dates]
            batches = with_spans(run, staged.records, batches, others)
            staged = replace(staged, records=with_history(run, staged.records, batches, others))

        record_files = commit.record_files(run, staged)
        reject_files = commit.reject_files(run, staged)
        records, rejects = (sum(f.rows for f in files) for files in (record_files, reject_files))
        if len(dates) == len(brought) and records + rejects != staged.rows:
            raise NightscoreError(
                f"{staged.rows:,} rows were read, but {records + rejects:,} written, so nothing "
                "was stored."
            )
        states.mark_changing(run.store, dates)
        commit.commit_records(run, staged, record_files, replacing)
        of_labels = [feed["ingest_id"] for feed in label_feeds(run.store)]
        commit.commit_rejects(
            run, reject_files, commit.replaced_partitions(dates, kept + of_labels)
        )
        commit.log_files(run, files_of(batches))
        return IngestSummary(
            dates,
            self.notes,
            run.id,
            records + rejects,
            records,
            rejects,
            sum(self.batches[day].rows for day in dates if day in self.batches and not grown),
            staged.faults,
            staged.changes,
        )


def _absences(task: Task, files: Sequence[File], labels: dict[str, File]) -> list[str]:
    notes = (
        [f"Labels by position from {listed(f.name for f in labels.values())}."] if labels else []
    )
    outcomes = task.label_sources or {"label"}
    unlabelled = [f.name for f in files if outcomes & {*f.absent} and f.input.path not in labels]
    if unlabelled and not (has_source(task.label) or task.label.event):
        lacking = outcomes & {name for file in files for name in file.absent}
        name = min(lacking) if task.derived_label else task.label.column
        notes.append(f'No column "{name}", so no labels, in {listed(unlabelled, 3)}.')
    absent = dict.fromkeys(
        name for file in files for name in file.absent if name not in {"label", *outcomes}
    )
    if empty := [
        name for name in absent if name in task.columns and not task.columns[name].fallback
    ]:
        notes.append(f"Absent from a file, so left empty: {listed(empty)}.")
    return notes
