"""What a task has to learn from: its usable batches, a sample of them, and their split."""

import logging
from dataclasses import dataclass
from datetime import date

from ...udfs.aggregation import Aggregate
from ...udfs.encoding import Feature
from ..engine.scan import Scan
from ..errors import InputError, listed
from ..ingest.value_lists import read_rules
from ..records.batches import Batch, finished_batches, label_feeds
from ..records.expressions import narrowed
from ..records.history_spans import stale_notes
from ..records.labels import labels_as_of, with_labels
from ..records.monthly_book import Book
from ..records.rules import Rules, with_rules
from ..records.workspace import live_records
from ..runs.run import Run
from ..task.schema import KEY
from .roles import Split, choose_split
from .sample import (
    LabelCounts,
    Sample,
    count_labels,
    draw_sample,
    require_both,
    split_draw_sql,
    time_sql,
)
from .warm_up import after_warm_up

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingData:
    batches: list[Batch]
    rows: Scan  # all that the sample was drawn from
    label_counts: LabelCounts
    sample: Sample
    split: Split
    before_test: str  # SQL that is true on the split's training side, with a label or without
    seen: str  # and for the records whose role is to fit or to validate
    left_out: list[str]  # features that there is too little history for
    rules: Rules
    as_of: date
    notes: list[str]


def draw_training_data(
    run: Run,
    columns: tuple[Feature, ...],
    as_of: date | None,
    needs_labels: bool = True,
    until: date | None = None,
) -> TrainingData:
    """Draw from the batches `until` a date, with the labels known `as_of` another.

    A method that needs no labels still uses them, if there are some of each kind.
    """
    task, notes, rules = run.task, [], read_rules(run)
    batches = [b for b in _usable_batches(run, columns, notes) if b.date <= (until or date.max)]
    if not batches:
        raise InputError(f"No batch up to {until} can be trained on.")
    notes += stale_notes(run.store, task, (batch.date for batch in batches))
    as_of = as_of or labels_as_of(run.store, batches[-1].date)
    notes += Book.as_of(run, as_of).notes if task.label.event else []
    records = with_labels(run, live_records(run, batches), batches, as_of)
    records = narrowed(records, task, task.train.where, "train.where")
    log.info("Drawing a sample")
    usable = "label IS NOT NULL" if needs_labels else "true"
    records, left_out = after_warm_up(run, records, usable, notes)
    records = _in_window(records, task.train.window, needs_labels)
    rows = records.where("label IS NOT NULL")
    counts = count_labels(rows, task)
    if not (needs_labels or all(counts.rows)):
        rows = as_unlabelled(records)
        counts = count_labels(rows, task)
    if needs_labels or not counts.rows[0]:
        require_both(counts, task)
    sample = draw_sample(with_rules(rows, rules), task, columns, counts)
    # Roles can follow the label only where no later row or label could contradict them.
    come_late = label_feeds(run.store) or task.label.matures_after_days or task.label.event
    are_final = sample.has_labels and not come_late
    split = choose_split(
        sample, task.train, are_final and len(counts.dates) == 1 and not task.entity
    )
    if task.time and split.method != "time":
        notes.append(f'"{task.time}" has too few distinct values to split by.')
    position = time_sql(task) if split.method == "time" else split_draw_sql(task, counts)
    before = split.seen_sql(position)
    drawn_from = [batch for batch in batches if batch.date in counts.dates]
    seen = f"label IS NOT NULL AND {before}" if are_final else before
    return TrainingData(
        drawn_from, rows, counts, sample, split, before, seen, left_out, rules, as_of, notes
    )


def as_unlabelled(records: Scan) -> Scan:
    """Take all records for favourable that are not known to be adverse, and leave those out."""
    return records.where("label IS DISTINCT FROM 1").with_columns({"label": "0"})


def _in_window(records: Scan, window: int | None, needs_labels: bool) -> Scan:
    """Keep the latest so many of the batches that there is anything to learn from."""
    if not window:
        return records
    usable = records.where("label IS NOT NULL") if needs_labels else records
    days = usable.aggregate(["batch_date"], rows=Aggregate("count", "source_row"))["batch_date"]
    return records.in_partitions("batch_date", sorted(days.to_pylist())[-window:])


def _usable_batches(run: Run, columns: tuple[Feature, ...], notes: list[str]) -> list[Batch]:
    """List the batches whose columns mean what the task now says."""
    task = run.task
    roles = [*task.key, *task.entity[:1], *filter(None, [task.time]), "label", KEY]
    definitions = task.definitions(
        [*(column.name for column in columns), *task.rule_columns, *task.event_columns, *roles]
    )
    batches = finished_batches(run.store)
    stale = {
        day: names for day, b in batches.items() if (names := b.defined_otherwise(definitions))
    }
    if stale:
        message = (
            f"The records of {listed(stale, 3)} were cleaned before the task gave "
            f"{listed(stale[max(stale)], 3)} its present definition"
        )
        if len(stale) == len(batches):
            raise InputError(
                f"{message}. Ingest them again with --replace or, for a derived column or "
                "a history feature, run `nightscore rebuild`."
            )
        notes.append(f"{message}, so they were left out.")
    return [batch for day, batch in batches.items() if day not in stale]
