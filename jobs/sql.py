"""`nightscore sql`"""

from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from .. import pipelines
from . import options
from .columns import aligned
from .terminal import command

SHOWN = 1000


def sql(
    query: Annotated[str, typer.Argument(help="One SELECT, in DuckDB's SQL, on task.table names.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="A .csv, .xlsx, .parquet, .json or .jsonl file."
        ),
    ] = None,
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Query the warehouse, read-only."""
    with command("sql", as_json) as outcome, pipelines.query(query, warehouse) as reader:
        from ..pipelines.queries.export import export, json_rows

        if overrides:
            raise pipelines.InputError("--set changes a task file, and `sql` reads none.")
        names = reader.schema.names
        if output:
            count = export(reader, output)
            outcome.tell({"rows_written": count, "file": output}, [f"{count:,} rows in {output}"])
        elif as_json:
            outcome.tell({"columns": names, "rows": list(json_rows(reader))}, [])
        else:
            rows = (
                row
                for batch in reader
                for row in zip(*batch[: SHOWN + 1].to_pydict().values(), strict=True)
            )
            shown = list(islice(rows, SHOWN + 1))
            more = [f"The first {SHOWN:,} rows; -o FILE takes them all."] if shown[SHOWN:] else []
            outcome.tell({}, [*aligned(names, shown[:SHOWN]), *more])
