"""Finds the record that each late outcome is for, and whether it is news."""

from collections.abc import Sequence
from datetime import date

import pyarrow as pa

from ...udfs import label_matching as matching
from ...udfs.expressions.tree import Literal
from ...udfs.repeats import FILE_NUMBER
from ..engine.scan import Scan
from ..engine.shuffle import Selection, annotate
from ..history.moments import moment
from ..records.batches import Batch
from ..records.labels import late_labels, live_records
from ..runs.run import Run
from .staged import Staged

ROWS_PER_FILE = 2**32  # in `_sequence`, which orders the outcomes as they were given


def matched(run: Run, staged: Staged, batches: Sequence[Batch], day: date) -> Scan:
    """Return the outcomes with the record key, `_sequence`, and the columns of `matching.MATCH`."""
    task, key = run.task, run.task.record_key
    outcomes = staged.records.with_columns(
        {
            "_sequence": f"{FILE_NUMBER} * {ROWS_PER_FILE} + source_row",
            "_named_batch": "batch_date",
            "_named_source": "source",
            "source": "coalesce(source, source_file)",
            **dict(zip(key, task.key or ("of_file", "of_row"), strict=True)),
        }
    )
    records = live_records(run, batches)
    time = moment(task, records) if task.history else Literal(None, pa.int64())
    inputs = [
        Selection(outcomes, matching.OF_OUTCOMES),
        Selection(records.with_columns({"_time": time}), matching.OF_RECORDS),
    ]
    if stored := late_labels(run, batches):
        inputs.append(Selection(stored, matching.OF_STORED))
    files = annotate(matching.match_outcomes, key, *inputs, shared=matching.Feed(key, day))
    return outcomes.with_annotations(files, matching.MATCH)
