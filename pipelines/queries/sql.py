"""Read-only SQL over the warehouse, in DuckDB's dialect and with no JVM."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import duckdb
import pyarrow as pa
from pyarrow import fs

from ...udfs.location import Location
from ..errors import InputError, nearest
from ..task.schema import TASK_NAME, Task
from ..warehouse.paths import Warehouse, warehouse_root
from ..warehouse.store import open_table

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
            sql = _with_tasks_quoted(sql, named)
            if not _is_one_query(connection.extract_statements(sql)):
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


def _with_tasks_quoted(sql: str, tables: Iterable[str]) -> str:
    """A task may be named `full` or `2024`, which need quotes, or `temp`, which needs a catalog."""
    text = sql.encode()
    for start, _ in reversed(duckdb.tokenize(sql)):
        head = text[start : start + 600].decode(errors="ignore")
        found = re.match(r'(\w+)\s*\.\s*"?(\w+)', head)
        is_inside_a_name = text[start - 1 : start].isalnum() or text[:start].endswith(b".")
        if (
            found
            and not is_inside_a_name
            and f"{found[1]}.{found[2]}".lower() in map(str.lower, tables)
        ):
            task = found[1].encode()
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


def _attach(connection: duckdb.DuckDBPyConnection, name: str, path: Location) -> None:
    if table := open_table(path):
        files = fs.SubTreeFileSystem(path.path, path.filesystem)
        task, own = name.split(".")
        connection.register(name, table.to_pyarrow_dataset(filesystem=files))
        connection.execute(f'CREATE SCHEMA IF NOT EXISTS memory."{task}"')
        connection.execute(f'CREATE VIEW memory."{task}"."{own}" AS FROM "{name}"')


def query_frame(sql: str, warehouse: Warehouse = None) -> pd.DataFrame:
    with query(sql, warehouse) as reader:
        return reader.read_all().to_pandas()


def sample_records(task: Task, warehouse: Warehouse = None, rows: int = 100_000) -> pd.DataFrame:
    """A fair sample to look at, with the labels that came in the files."""
    return query_frame(
        f'FROM "{task.name}".records USING SAMPLE reservoir({rows:d} ROWS) REPEATABLE (0)',
        warehouse,
    )
