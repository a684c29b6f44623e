"""The tables that are the size of the data, which Spark reads and writes."""

import json
import uuid
from collections.abc import Iterable
from typing import TYPE_CHECKING

from delta import DeltaTable
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from ..warehouse.paths import spark_path
from .commits import NewFile, Partitions, commit_files
from .store import Store, among
from .tables import Table

if TYPE_CHECKING:
    from ..runs.run import Run


def read(spark: SparkSession, store: Store, table: Table) -> DataFrame:
    store.open(table)
    return spark.read.format("delta").load(spark_path(store.path(table)))


def schema(store: Store, table: Table) -> StructType:
    """It is empty if there is no table."""
    delta = store.latest(table)
    return StructType.fromJson(json.loads(delta.schema().to_json())) if delta else StructType()


def written(run: Run, table: Table, rows: DataFrame) -> list[NewFile]:
    """The rows as files in scratch space, ready to be committed."""
    folder = run.scratch / uuid.uuid4().hex
    rows.write.partitionBy(*table.partitioned_by).parquet(spark_path(folder))
    files = []
    for file in folder.listing(recursive=True):
        if file.is_file and file.extension == "parquet":
            name = file.path.removeprefix(f"{folder.path}/")
            partition = dict(part.split("=") for part in name.split("/")[:-1])
            files.append(NewFile((folder / name), partition))
    return files


def replace(run: Run, table: Table, rows: DataFrame, replacing: Partitions) -> None:
    """In one commit, put `rows` in place of some partitions."""
    files = written(run, table, rows)
    commit_files(run.store, table, rows.schema, files, replacing, run.task.comments)


def compact(spark: SparkSession, store: Store, table: Table, values: Iterable[object]) -> None:
    """Merge the small files where the first partition column has one of these values."""
    store.check_lock()
    optimizer = DeltaTable.forPath(spark, spark_path(store.path(table))).optimize()
    optimizer.where(among(table.partitioned_by[0], values)).executeCompaction()
    store.note_written(table)
