"""Refuses rows that a batch would hold twice, where the task has no key to tell them by."""

from collections import Counter
from collections.abc import Sequence

from ...udfs.repeats import overlap
from ..engine.scan import Scan
from ..engine.shuffle import Selection, group
from ..errors import InputError
from .opening import File
from .staged import Staged

FEWEST_TO_TELL = 5  # distinct rows that two files share by no chance
ADVICE = (
    "Give only the fuller one, with --replace if need be. If both are meant, give --allow-repeat."
)


def refuse_same_start(files: Sequence[File]) -> None:
    """An export that was taken twice, as it grew, starts with the same rows both times."""
    starts: dict[tuple, File] = {}
    for file in files:
        rows = file.first_rows
        start = (*file.input.constants.items(), *rows)
        if len(set(rows)) >= FEWEST_TO_TELL and starts.setdefault(start, file) is not file:
            raise InputError(f"{file.name} starts with the rows of {starts[start].name}. {ADVICE}")


def refuse_overlap(staged: Staged, stored: Scan) -> None:
    """`stored` holds the records that the batches keep.

    Distinct records can be identical, so shared rows count only where chance cannot explain them.
    """
    names = sorted({*staged.files[0].plan.positions} & {*stored.types} - {"label"})
    # The hash skips a null, and so would not tell which column it was in.
    values = ", ".join(f"`{name}` IS NULL, `{name}`" for name in names)
    content = {"_content": f"xxhash64(batch_date, {values})"}
    columns = ["source_file", "source_row"]
    inputs = (Selection(rows.with_columns(content), columns) for rows in (stored, staged.records))
    buckets = group(overlap, ["_content"], *inputs)
    in_place = sum((bucket.in_place for bucket in buckets), Counter())
    for name, rows in sum((bucket.stored for bucket in buckets), Counter()).items():
        if rows > 1 and in_place[name] == rows:
            raise InputError(
                f"The new rows start with all {rows:,} that are stored from {name}. {ADVICE}"
            )
    shared, twins = sum(b.shared for b in buckets), sum(b.twins for b in buckets)
    # By chance, a pair lies across the two sides at most as often as within one.
    if shared >= FEWEST_TO_TELL + 3 * twins:
        raise InputError(f"{shared:,} of the new rows are stored already. {ADVICE}")
