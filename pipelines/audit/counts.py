"""Counts every group's outcomes: one scan gathers cells, and the driver sums them.

The counts have a row for each `segment`, `model_version`, `attribute` and `group_name`.
"""

from collections.abc import Sequence

import duckdb
import pandas as pd
import pyarrow as pa

from ...udfs.aggregation import Aggregate, Aggregation, decoded
from ..engine.local import map_in_threads
from ..engine.scan import Scan
from ..errors import InputError
from ..task import Task
from ..warehouse.store import quoted
from .groups import in_one_spelling
from .sums import AND, CELL, IN_CELL, IN_GROUP, UNKNOWN, audited_attributes

MOST_CELLS, MOST_COUNTS = 10_000_000, 1_000_000
APART = ["segment", "model_version"]


def count_groups(rows: Scan, task: Task, by: Sequence[str] = ()) -> pd.DataFrame:
    """`rows` are records with their labels and their scores, which may be null."""
    groups = {f"_group_{at}": task.group_column(name) for at, name in enumerate(task.protected)}
    segments = {f"_segment_{at}": name for at, name in enumerate(by)}
    # A segment's groups are too small to tell anything by band, and it would multiply the cells.
    cell = CELL | {"band": f"CASE WHEN {CELL['is_holdout']} THEN 1 END"} if by else CELL
    texts = {alias: f"cast(`{name}` AS string)" for alias, name in (groups | segments).items()}
    # Under other names at first, since a task may have a column called `band` or `n`.
    terms = {f"_{name}": sql for name, sql in (cell | IN_CELL).items()}
    keys = ["model_version", *texts, *(f"_{name}" for name in cell)]
    sums = {f"_{name}": Aggregate("sum", f"_{name}") for name in IN_CELL}
    cells = rows.with_columns(texts | terms).aggregate_coded(keys, **sums)
    cells = cells.rename_columns({f"_{name}": name for name in cell | IN_CELL})
    if len(cells) > MOST_CELLS:
        raise _too_many()
    parts = [f"{quoted(f'{name}=')} || {_text(alias)}" for alias, name in segments.items()]
    return _summed(cells, task, " || ', ' || ".join(parts) or "'all'")


def count_sample(records: pd.DataFrame, scored: pd.DataFrame, task: Task) -> pd.DataFrame:
    """Do the same for a sample, where `scored` has each record's label and scores."""
    groups = {
        f"_group_{at}": records[task.group_column(name)].astype("string")
        for at, name in enumerate(task.protected)
    }
    with duckdb.connect() as engine:
        rows = engine.from_df(scored.assign(**groups))
        sums = {name: f"cast(sum({term}) AS double)" for name, term in IN_CELL.items()}
        cells = rows.aggregate(f"0 AS model_version, {', '.join(groups)}, {_listed(CELL | sums)}")
        return _summed(cells.to_arrow_table(), task, "'all'")


def _summed(cells: pa.Table, task: Task, segment: str) -> pd.DataFrame:
    position = {name: at for at, name in enumerate(task.protected)}

    def of_attribute(cells: pa.Table, attribute: str) -> pa.Table:
        names = audited_attributes(task)[attribute]
        group = f" || '{AND}' || ".join(_text(f"_group_{position[name]}") for name in names)
        keys = f"{segment} AS segment, model_version, {group} AS group_name"
        others = {f"_group_{at}" for name, at in position.items() if name not in names}
        apart = [name for name in cells.column_names if name not in {*others, *IN_CELL}]
        fewer = Aggregation(apart, {name: Aggregate("sum", name) for name in IN_CELL}).merged(
            [cells]
        )
        with duckdb.connect(config={"threads": 1}) as engine:  # so that sums round the same way
            sums = engine.from_arrow(decoded(fewer)).aggregate(f"{keys}, {_listed(IN_GROUP)}")
            table = sums.limit(MOST_COUNTS + 1).to_arrow_table()
        return table.append_column("attribute", pa.repeat(attribute, len(table)))

    counts = map_in_threads(of_attribute, audited_attributes(task), cells)
    if sum(map(len, counts)) > MOST_COUNTS:
        raise _too_many()
    return in_one_spelling(pa.concat_tables(counts).to_pandas(), "audited", APART)


def _too_many() -> InputError:
    return InputError(f"That makes over {MOST_COUNTS:,} groups. Audit by fewer segments.")


def _listed(expressions: dict[str, str]) -> str:
    return ", ".join(f"{sql} AS {name}" for name, sql in expressions.items())


def _text(column: str) -> str:
    return f"coalesce({column}, '{UNKNOWN}')"
