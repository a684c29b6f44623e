"""Puts a task's tables in a Spark catalog, so that SQL can name them."""

from dataclasses import dataclass

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException

from ...udfs.location import Location
from ...udfs.names import snake_case
from ..engine.catalog import catalog_session, described
from ..engine.jars import DELTA_PACKAGE, S3_PACKAGE
from ..errors import InputError, NightscoreError
from ..ingest.schemas import labels_schema
from ..records.decisions import DECISIONS, SPARK, decisions_sql
from ..runs.run import running
from ..task import Task
from ..warehouse.commits import Partitions
from ..warehouse.paths import Warehouse, local_path, s3_endpoint, spark_path
from ..warehouse.store import task_store
from ..warehouse.tables import ALL_TABLES, LABELS, SCORES

DELTA_EXTENSION = "io.delta.sql.DeltaSparkSessionExtension"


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
    spark = catalog_session(_s3_settings(store.folder) | task.spark, needs_delta=True)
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
            location = local_path(described(spark, name).get("Location", ""))
            if location != spark_path(store.path(table)):
                raise InputError(f"The catalog has another {name} already. Give --database.")
    view, has_scores = f"`{database}`.{DECISIONS}", SCORES in tables
    if spark.catalog.tableExists(view) and spark.catalog.getTable(view).tableType != "VIEW":
        raise InputError(f"The catalog has another {view} already. Give --database.")
    if has_scores and LABELS not in tables:  # or the view would miss the labels that come later
        with running("register", task, warehouse) as run:
            run.commit(LABELS, labels_schema(task), [], Partitions({"ingest_id": ()}))
        tables.append(LABELS)
    # A folder for it alone, because dropping a database deletes its folder.
    folder = store.folder.parent / "_work" / f"{database}.db"
    spark.sql(f"CREATE DATABASE IF NOT EXISTS `{database}` LOCATION {_literal(folder)}")
    for table in tables:
        name, location = f"`{database}`.{table.name}", _literal(store.path(table))
        spark.sql(f"CREATE TABLE IF NOT EXISTS {name} USING delta LOCATION {location}")
    registered = [table.name for table in tables]
    if has_scores:
        sql = decisions_sql(task, store, SPARK, lambda table: f"`{database}`.{table.name}")
        spark.sql(f"CREATE OR REPLACE VIEW {view} AS {sql}")
        registered.append(DECISIONS)
    return RegisterSummary(database, registered)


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
