"""Cleans the raw rows of a caller's DataFrame, and derives columns from them, as ingest does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from .cleaning.rows import CleaningPlan, Origin, RowSorter
from .reading.parquet import rows_of
from .scans import Step, apply_steps
from .staging import cleaned_schema

REJECT_REASON = "reject_reason"


@dataclass(frozen=True)
class FrameCleaning:
    plan: CleaningPlan  # for the first columns that it is sent
    given: pa.Schema  # the other columns, which are clean already
    steps: tuple[Step, ...]
    schema: pa.Schema  # of the result, which ends with `REJECT_REASON`

    def apply(self, sent: pa.StructArray) -> pa.StructArray:
        """Return a row for each row. A reject has only its reason."""
        rows, width = pa.RecordBatch.from_struct_array(sent), len(self.plan.layout.names)
        raw = rows_of(rows.select(range(width)), range(width))
        records, rejects = RowSorter(self.plan).sort_out(raw, [Origin("", 0, len(rows))])
        kept = records["source_row"]
        cleaned = pa.record_batch(records, cleaned_schema(self.plan))
        for position, column in enumerate(self.given, width):
            cleaned = cleaned.append_column(
                column, rows.column(position).take(kept).cast(column.type)
            )
        cleaned = apply_steps(self.steps, cleaned)
        faults = zip(rejects["column_name"], rejects["reason"], strict=True)
        reasons = pa.array([f"{column}: {reason}" for column, reason in faults], pa.string())
        columns = [_spread(cleaned[name], kept, len(rows)) for name in self.schema.names[:-1]]
        columns.append(_spread(reasons, rejects["source_row"], len(rows)))
        return pa.StructArray.from_arrays(columns, fields=list(self.schema))


def computed(
    steps: Sequence[Step], schema: pa.Schema, column: str, sent: pa.StructArray
) -> pa.Array:
    """Return one column that some steps give, on a UDF's batch."""
    rows = pa.RecordBatch.from_struct_array(sent).cast(schema)
    return apply_steps(steps, rows)[column]


def _spread(values: pa.Array, positions: pa.Array, length: int) -> pa.Array:
    """Put values at their positions, among nulls."""
    if len(values) == length:
        return values
    source = np.full(length, -1)
    source[positions.to_numpy()] = np.arange(len(positions))
    return values.take(pa.array(source, mask=source < 0))
