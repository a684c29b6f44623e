"""Drafts the `source` of a task that reads a table each night."""

from collections.abc import Iterable
from typing import NamedTuple

from ...udfs.cleaning.rule import TIME_TYPES
from .columns import DraftColumn


class Table(NamedTuple):
    name: str  # in the catalog, or else its path
    partitioned_by: list[str]


def source_settings(
    table: Table, columns: Iterable[DraftColumn], time: DraftColumn | None
) -> dict[str, str | None]:
    """A batch is a date of the table's partitions, or else of the task's time."""
    partitions = [column for column in columns if column.header in table.partitioned_by]
    dates = [c.header for c in (*partitions, time) if c and c.guess.type in TIME_TYPES]
    return {"table": table.name, "date_column": next(iter(dates), None)}
