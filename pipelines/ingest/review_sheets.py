"""What sets a filled-in sheet of the queue apart from other files of labels."""

from collections.abc import Iterable, Sequence
from functools import partial

import pyarrow as pa

from ...udfs.cleaning.rule import Rule
from ...udfs.expressions.tree import Call, Literal
from ...udfs.labels import notes_as_json
from ...udfs.names import NameIndex, bare
from ..engine.scan import Scan
from .headers import InputColumn
from .opening import File

OF_RECORD = "time", "amount", "probability", "expected_loss"
SHOWN = "queue_rank", "queue_update", "queue_entity", *(f"record_{n}" for n in OF_RECORD), "reasons"
NOTES = "review_notes"


def is_review_sheet(file: File) -> bool:
    return bool(NameIndex(file.unused).find("queue_rank"))


def reviewers_headers(unused: Iterable[str]) -> list[str]:
    """List the columns that reviewers have added, of those that are no part of a label."""
    ours = set(map(bare, SHOWN))
    return [header for header in dict.fromkeys(unused) if bare(header) not in ours]


def note_columns(files: Iterable[File]) -> list[InputColumn]:
    unused = (header for file in files if is_review_sheet(file) for header in file.unused)
    return [
        InputColumn(Rule(f"_note_{at}", "text"), (header,), optional=True, has_exact_names=True)
        for at, header in enumerate(reviewers_headers(unused))
    ]


def with_notes(rows: Scan, columns: Sequence[InputColumn]) -> Scan:
    """Gather those columns into `NOTES`, before any of them is written with a card's number."""
    nothing = Literal(None, pa.string())
    if not columns:
        return rows.with_columns({NOTES: nothing})
    names, headers = [c.rule.name for c in columns], [c.names[0] for c in columns]
    notes = Call(partial(notes_as_json, headers), tuple(rows[name] for name in names), pa.string())
    return rows.with_columns({NOTES: notes, **dict.fromkeys(names, nothing)})
