"""A GROUP BY whose partial results add up. Threads would change how its sums are rounded."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from .joins import combined_codes


class Aggregate(NamedTuple):
    function: Literal["sum", "count", "min", "max"]
    column: str


@dataclass(frozen=True)
class Aggregation:
    """Its results have their keys as dictionaries, which are quick to merge. See `decoded`."""

    keys: Sequence[str]
    results: dict[str, Aggregate]

    def of_rows(self, rows: pa.Table) -> pa.Table:
        return self._grouped(rows, list(self.results.values()))

    def merged(self, parts: Sequence[pa.Table]) -> pa.Table:
        """Add up partial results, which may have more keys than this one."""
        again = [
            Aggregate("sum" if result.function == "count" else result.function, name)
            for name, result in self.results.items()
        ]
        return self._grouped(pa.concat_tables(parts), again)

    def _grouped(self, rows: pa.Table, aggregates: list[Aggregate]) -> pa.Table:
        """Group by one number that stands for all the keys: Arrow is slow with several texts."""
        functions = [(column, function) for function, column in aggregates]
        if not self.keys:
            totals = rows.group_by([], use_threads=False).aggregate(functions)
            return totals.rename_columns([*self.results])
        keys = [rows[name].combine_chunks().dictionary_encode() for name in self.keys]
        codes = combined_codes(keys, len(rows))
        values = {f"of {column}": rows[column] for column, _ in functions}
        coded = pa.table({"code": codes, "row": np.arange(len(rows)), **values})
        functions = [("row", "min"), *((f"of {column}", name) for column, name in functions)]
        totals = coded.group_by("code", use_threads=False).aggregate(functions)
        first = totals.column(1).combine_chunks()
        columns = [*(key.take(first) for key in keys), *totals.columns[2:]]
        return pa.table(columns, [*self.keys, *self.results])


def decoded(rows: pa.Table) -> pa.Table:
    columns = [
        column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
        for column in rows.columns
    ]
    return pa.table(columns, rows.column_names)
