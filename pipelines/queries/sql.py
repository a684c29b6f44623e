"""Read-only SQL over the warehouse, in DuckDB's dialect and with no JVM."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import duckdb
import pyarrow as pa
from deltalake import DeltaTable
from pyarrow import fs

from ...udfs.location import Location
from ..errors import InputError, nearest
from ..records.decisions import DECISIONS, DUCKDB, VIEWED_TABLES, decisions_sql, stored_task
from ..task.schema import TASK_NAME
from ..warehouse.paths import Warehouse, warehouse_root
from ..warehouse.store import Store, open_table
from ..warehouse.tables import SCORES

if TYPE_CHECKING:
    import pandas as pd

# The tables come in through Arrow, so DuckDB itself needs no file, extension or network.
SEALED = "SET TimeZone = 'UTC'; SET enable_external_access = false; SET lock_configuration = true"


@contextmanager
def query(sql: str, warehouse: Warehouse = None) -> Iterator[pa.RecordBatchReader]:
    """Yield a stream of one query's rows. Tables are named `task.table`."""
    root = warehouse_root(warehouse)
    tables = {
        f"{task}.{table}": root / task / table
        for task in _folders(root)
        for table in _folders(root / task)
    }
    tables |= {
        f"{task}.{DECISIONS}": root / task
        for task in _folders(root)
        if f"{task}.{SCORES.name}" in tables
    }
    words = set(re.findall(r"\w+", sql.lower()))
    named = {name: path for name, path in tables.items() if set(name.lower().split(".")) <= words}
    with duckdb.connect() as connection:
        try:
            sql = _with_tasks_quoted(sql, named)
            if not _is_one_query(connection.extract_statements(sql)):
                raise InputError("Give one SELECT query. `sql` only reads the warehouse.")
            is_browsing = bool(words & {"show", "information_schema"})
            for name, path in (tables if is_browsing else named).items():
                attach = _attach_decisions if name.endswith(f".{DECISIONS}") else _attach
                attach(connection, name, path)
            connection.execute(SEALED)
            # Selecting from the query gives columns of one name each their own, as `label_1`.
            result: Any = connection.sql(sql)
            yield result.query("result", "FROM result").to_arrow_reader()
        except (duckdb.Error, pa.ArrowException) as error:
            message = str(error).split("\n\nLINE")[0]
            if absent := re.search(r'Table with name "?([\w.]+)"? does not exist', message):
                message = f'{root} has no table "{absent[1]}". {nearest(absent[1], tables)}'
            raise InputError(message) from None


def _with_tasks_quoted(sql: str, tables: Iterable[str]) -> str:
    """A task may be named `full` or `2024`, which need quotes, or `temp`, which needs a catalog."""
    text = sql.encode()
    for start, _ in reversed(duckdb.tokenize(sql)):
        head = text[start : start + 600].decode(errors="ignore")
        dotted = re.match(r'(\w+)\s*\.\s*"?(\w+)', head)
        is_inside_a_name = text[start - 1 : start].isalnum() or text[:start].endswith(b".")
        if (
            dotted
            and not is_inside_a_name
            and f"{dotted[1]}.{dotted[2]}".lower() in map(str.lower, tables)
        ):
            task = dotted[1].encode()
            text = text[:start] + b'memory."' + task + b'"' + text[start + len(task) :]
    return text.decode()


def _is_one_query(statements: list[duckdb.Statement]) -> bool:
    if len(statements) != 1:
        return False
    if statements[0].type.name != "MULTI":
        return statements[0].type == duckdb.StatementType.SELECT
    # DuckDB runs a PIVOT as several statements, the first of which lists its columns.
    text = statements[0].query
    start = next(at for at, kind in duckdb.tokenize(text) if kind == duckdb.token_type.keyword)
    return text.encode()[start:].lower().startswith((b"select", b"from", b"with", b"pivot"))


def _folders(location: Location) -> list[str]:
    folders = (file.base_name for file in location.listing() if not file.is_file)
    return [name for name in folders if re.match(TASK_NAME, name)]


class _WholeTable:
    """Streams a table's rows afresh each time that DuckDB asks for them."""

    def __init__(self, table: DeltaTable) -> None:
        self.table = table

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.scan().__arrow_c_stream__(requested_schema)


def _attach(connection: duckdb.DuckDBPyConnection, name: str, path: Location) -> None:
    if not (table := open_table(path)):
        return
    if table.protocol().min_reader_version > 1:  # as with deletion vectors, its files do not tell
        connection.register(name, _WholeTable(table))
    else:
        files = fs.SubTreeFileSystem(path.path, path.filesystem)
        connection.register(name, table.to_pyarrow_dataset(filesystem=files))
    task, table_name = name.split(".")
    connection.execute(f'CREATE SCHEMA IF NOT EXISTS memory."{task}"')
    connection.execute(f'CREATE OR REPLACE VIEW memory."{task}"."{table_name}" AS FROM "{name}"')


def _attach_decisions(connection: duckdb.DuckDBPyConnection, name: str, folder: Location) -> None:
    store = Store(folder)
    if not (store.open(SCORES) and (task := stored_task(store))):
        return
    for table in VIEWED_TABLES:
        _attach(connection, f"{folder.name}.{table.name}", store.path(table))
    schema = f'memory."{folder.name}"'
    sql = decisions_sql(task, store, DUCKDB, lambda table: f"{schema}.{table.name}")
    connection.execute(f"CREATE VIEW {schema}.{DECISIONS} AS {sql}")


def query_frame(sql: str, warehouse: Warehouse = None) -> pd.DataFrame:
    with query(sql, warehouse) as reader:
        return reader.read_all().to_pandas()
