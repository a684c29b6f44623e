"""What `ingests` notes of a file's times and of the sources of its history."""

from collections.abc import Sequence
from dataclasses import replace

from ..engine.scan import Scan
from ..records.batches import Batch
from ..records.history_spans import NEVER, files_of, fingerprints, spans_of
from ..records.times import moment
from ..runs.run import Run
from .moments import times_by_date


def with_spans(
    run: Run, records: Scan, batches: Sequence[Batch], kept: Sequence[Batch]
) -> list[Batch]:
    """Return the records' batches, whose files now have `first_time`, `last_time` and `history`."""
    files = [{"first_time": None, **file, "history": None} for file in files_of(batches)]
    if untimed := [file for file in files if file["first_time"] is None]:
        times = times_by_date(records, moment(run.task, records), moment(run.task, records))
        for file in untimed:
            file["first_time"], file["last_time"] = times.get(file["batch_date"], NEVER)
    targets = spans_of(files)
    hashes = fingerprints(run.store, run.task, targets, [*targets, *spans_of(files_of(kept))])
    made_from = {
        (span.date, *span.times): digest for span, digest in zip(targets, hashes, strict=True)
    }
    by_date: dict[object, list] = {}
    for file in files:
        file["history"] = made_from[file["batch_date"], file["first_time"], file["last_time"]]
        by_date.setdefault(file["batch_date"], []).append(file)
    return [replace(batch, files=tuple(by_date[batch.date])) for batch in batches]
