"""Read-only SQL over the warehouse, in DuckDB's dialect and with no JVM."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import duckdb
import pyarrow as pa
from pyarrow import fs

from .errors import InputError, nearest
from .task.schema import TASK_NAME, Task
from .warehouse.place import Place, Warehouse, warehouse_root
from .warehouse.store import open_table

if TYPE_CHECKING:
    import pandas as pd

# The tables come in through Arrow, so DuckDB itself needs no file, extension or network.
SEALED = "SET TimeZone = 'UTC'; SET enable_external_access = false; SET lock_configuration = true"


@contextmanager
def query(sql: str, warehouse: Warehouse = None) -> Iterator[pa.RecordBatchReader]:
    """A stream of one query's rows. Tables are named `task.table`."""
    root = warehouse_root(warehouse)
    tables = {
        f"{task}.{own}": root / task / own
        for task in _folders(root)
        for own in _folders(root / task)
    }
    words = set(re.findall(r"\w+", sql.lower()))
    named = {name: path for name, path in tables.items() if set(name.lower().split(".")) <= words}
    with duckdb.connect() as connection:
        try:
            statements = connection.extract_statements(sql)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise InputError("Give one SELECT query. `sql` only reads the warehouse.")
            is_browsing = bool(words & {"show", "information_schema"})
            for name, path in (tables if is_browsing else named).items():
                _attach(connection, name, path)
            connection.execute(SEALED)
            # Selecting from the query gives columns of one name each their own, as `label_1`.
            result: Any = connection.sql(sql)
            yield result.query("result", "FROM result").to_arrow_reader()
        except (duckdb.Error, pa.ArrowException) as error:
            message = str(error).split("\n\nLINE")[0]
            if absent := re.search(r'Table with name "?([\w.]+)"? does not exist', message):
                message = f'{root} has no table "{absent[1]}". {nearest(absent[1], tables)}'
            raise InputError(message) from None


def _folders(place: Place) -> list[str]:
    folders = (file.base_name for file in place.listing() if not file.is_file)
    return [name for name in folders if re.match(TASK_NAME, name)]


def _attach(connection: duckdb.DuckDBPyConnection, name: str, path: Place) -> None:
    if table := open_table(path):
        files = fs.SubTreeFileSystem(path.location.path, path.location.filesystem)
        task, own = name.split(".")
        connection.register(name, table.to_pyarrow_dataset(filesystem=files))
        connection.execute(f'CREATE SCHEMA IF NOT EXISTS "{task}"')
        connection.execute(f'CREATE VIEW "{task}"."{own}" AS FROM "{name}"')


def query_frame(sql: str, warehouse: Warehouse = None) -> pd.DataFrame:
    with query(sql, warehouse) as reader:
        return reader.read_all().to_pandas()


def sample_records(task: Task, warehouse: Warehouse = None, rows: int = 100_000) -> pd.DataFrame:
    """A fair sample to look at, with the labels that came in the files."""
    return query_frame(
        f'FROM "{task.name}".records USING SAMPLE reservoir({rows:d} ROWS) REPEATABLE (0)',
        warehouse,
    )
