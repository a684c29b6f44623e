"""Puts a task's tables in a Spark catalog, so that SQL can name them."""

from dataclasses import dataclass

from ...udfs.location import Location
from ...udfs.names import snake_case
from ..engine.session import spark_session
from ..errors import InputError
from ..task import Task
from ..warehouse.paths import Warehouse, local_path, spark_path
from ..warehouse.store import task_store
from ..warehouse.tables import ALL_TABLES

# Spark's own catalog would forget them when the command ends.
LASTING = {"spark.sql.catalogImplementation": "hive"}


@dataclass(frozen=True)
class RegisterSummary:
    database: str
    registered: list[str]


def register_tables(
    task: Task, warehouse: Warehouse = None, database: str | None = None
) -> RegisterSummary:
    """As external tables: dropping one from the catalog leaves its files."""
    store, database = task_store(task, warehouse), snake_case(database or task.name)
    if not (database.isascii() and database):
        raise InputError(
            "A catalog takes only plain letters and digits in a name. Give --database."
        )
    if not (tables := [table for table in ALL_TABLES if store.open(table)]):
        raise InputError(f"{store.folder} has no tables yet. Run `nightscore nightly` first.")
    with spark_session(LASTING | task.spark, uses_s3=not store.folder.is_local) as spark:
        for table in tables:
            if spark.catalog.tableExists(name := f"`{database}`.{table.name}"):
                about = spark.sql(f"DESCRIBE TABLE EXTENDED {name}").where("col_name = 'Location'")
                places = [local_path(row.data_type) for row in about.collect()]
                if spark_path(store.path(table)) not in places:
                    raise InputError(f"The catalog has another {name} already. Give --database.")
        # A folder of its own, because dropping a database deletes its folder.
        own = store.folder.parent / "_work" / f"{database}.db"
        spark.sql(f"CREATE DATABASE IF NOT EXISTS `{database}` LOCATION {_literal(own)}")
        for table in tables:
            name, location = f"`{database}`.{table.name}", _literal(store.path(table))
            spark.sql(f"CREATE TABLE IF NOT EXISTS {name} USING delta LOCATION {location}")
    return RegisterSummary(database, [table.name for table in tables])


def _literal(location: Location) -> str:
    escaped = "".join(f"\\u{ord(c):04x}" if c in "'\\$" else c for c in spark_path(location))
    return f"'{escaped}'"
