"""Finds the record that each late outcome is for, and whether it is news."""

from collections.abc import Sequence
from datetime import date

import pyarrow as pa

from ...udfs import label_matching as matching
from ...udfs.expressions.times import second_of_day
from ...udfs.expressions.tree import Call, Literal
from ...udfs.labels import is_review
from ...udfs.repeats import FILE_NUMBER
from ..engine.scan import Scan
from ..engine.shuffle import Selection, annotate
from ..records.batches import Batch
from ..records.cases import entry_sql
from ..records.labels import late_labels
from ..records.times import moment
from ..records.workspace import live_records
from ..runs.run import Run
from ..task import Task
from .review_sheets import NOTES
from .staged import Staged

# `_sequence` orders a day's outcomes, in 46 bits.
ROWS_PER_FILE, ROWS_PER_SECOND = 2**32, 2**29


def matched(run: Run, staged: Staged, batches: Sequence[Batch], day: date) -> Scan:
    """Return the outcomes with the record key, `_sequence`, and the columns of `matching.MATCH`."""
    task, key = run.task, run.task.record_key
    outcomes = _with_sequence(task, staged.records).with_columns(
        {
            "_row_given": "source_row",
            "_named_batch": "batch_date",
            "_named_source": "source",
            "source": "coalesce(source, source_file)",
            **dict(zip(key, task.key or ("of_file", "of_row"), strict=True)),
        }
    )
    records = live_records(run, batches)
    time = moment(task, records) if task.history else Literal(None, pa.int64())
    has_verdicts = outcomes.where(is_verdict(outcomes)).first(["source"])
    has_entity = not task.queued_entity or task.queued_entity in records.types
    entry = entry_sql(task) if has_verdicts and has_entity else Literal(None, pa.string())
    inputs = [
        Selection(outcomes, matching.OF_OUTCOMES),
        Selection(records.with_columns({"_time": time, "_entry": entry}), matching.OF_RECORDS),
    ]
    if stored := late_labels(run, batches):
        if NOTES not in stored.types:  # as in format version 1
            stored = stored.with_columns({NOTES: Literal(None, pa.string())})
        inputs.append(Selection(stored, matching.OF_STORED))
    files = annotate(matching.match_outcomes, key, *inputs, shared=matching.Feed(key, day))
    return outcomes.with_annotations(files, matching.MATCH)


def is_verdict(outcomes: Scan) -> Call:
    return Call(is_review, (outcomes["source"],), pa.bool_())


def _with_sequence(task: Task, outcomes: Scan) -> Scan:
    """Files are in order. A table's rows are not, so their time decides, and then their place."""
    if "known_at" not in outcomes.types:
        return outcomes.with_columns({"_sequence": f"{FILE_NUMBER} * {ROWS_PER_FILE} + source_row"})
    second = Call(second_of_day, (outcomes["known_at"],), pa.int64())
    # Where only adverse outcomes are listed, a favourable one can only follow its chargeback.
    reversal = f"if(label = 0, {ROWS_PER_SECOND // 2}, 0)" if task.label.adverse_only else "0"
    sequence = f"coalesce(_second, 0) * {ROWS_PER_SECOND} + {reversal} + source_row"
    return outcomes.with_columns({"_second": second, "_sequence": sequence})
