"""Puts a task's tables in a Spark catalog, so that SQL can name them."""

from dataclasses import dataclass

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException

from ...udfs.location import Location
from ...udfs.names import snake_case
from ..engine.jars import DELTA_PACKAGE, S3_PACKAGE
from ..engine.session import spark_session
from ..errors import InputError, NightscoreError
from ..task import Task
from ..warehouse.paths import Warehouse, local_path, s3_endpoint, spark_path
from ..warehouse.store import task_store
from ..warehouse.tables import ALL_TABLES

DELTA_EXTENSION = "io.delta.sql.DeltaSparkSessionExtension"
# Spark's own catalog would forget them when the command ends.
LASTING = {"spark.sql.catalogImplementation": "hive"}


@dataclass(frozen=True)
class RegisterSummary:
    database: str
    registered: list[str]


def register_tables(
    task: Task, warehouse: Warehouse = None, database: str | None = None
) -> RegisterSummary:
    """Register them as external tables: dropping one from the catalog leaves its files."""
    store, database = task_store(task, warehouse), snake_case(database or task.name)
    if not (database.isascii() and database):
        raise InputError(
            "A catalog takes only plain letters and digits in a name. Give --database."
        )
    if not (tables := [table for table in ALL_TABLES if store.open(table)]):
        raise InputError(f"{store.folder} has no tables yet. Run `nightscore nightly` first.")
    spark = spark_session(LASTING | _s3_settings(store.folder) | task.spark, needs_delta=True)
    if DELTA_EXTENSION not in (spark.conf.get("spark.sql.extensions", None) or ""):
        raise NightscoreError(f"Add {DELTA_EXTENSION} to spark.sql.extensions.")
    try:
        spark.read.format("delta").load(spark_path(store.path(tables[0]))).columns  # noqa: B018
    except (PySparkException, Py4JError) as error:
        raise NightscoreError(
            f"Spark cannot read the tables. Give spark-submit --packages {DELTA_PACKAGE}, and "
            f"for S3 {S3_PACKAGE} too."
        ) from error
    for table in tables:
        if spark.catalog.tableExists(name := f"`{database}`.{table.name}"):
            about = spark.sql(f"DESCRIBE TABLE EXTENDED {name}").where("col_name = 'Location'")
            paths = [local_path(row.data_type) for row in about.collect()]
            if spark_path(store.path(table)) not in paths:
                raise InputError(f"The catalog has another {name} already. Give --database.")
    # A folder for it alone, because dropping a database deletes its folder.
    folder = store.folder.parent / "_work" / f"{database}.db"
    spark.sql(f"CREATE DATABASE IF NOT EXISTS `{database}` LOCATION {_literal(folder)}")
    for table in tables:
        name, location = f"`{database}`.{table.name}", _literal(store.path(table))
        spark.sql(f"CREATE TABLE IF NOT EXISTS {name} USING delta LOCATION {location}")
    return RegisterSummary(database, [table.name for table in tables])


def _s3_settings(folder: Location) -> dict[str, str]:
    """This is the one job in which Spark itself reads the tables."""
    settings = {} if folder.is_local else {"spark.jars.packages": S3_PACKAGE}
    if settings and s3_endpoint():
        settings["spark.hadoop.fs.s3a.endpoint"] = s3_endpoint()
        settings["spark.hadoop.fs.s3a.path.style.access"] = "true"
    return settings


def _literal(location: Location) -> str:
    escaped = "".join(f"\\u{ord(c):04x}" if c in "'\\$" else c for c in spark_path(location))
    return f"'{escaped}'"
