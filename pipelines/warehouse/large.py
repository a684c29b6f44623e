"""The tables that are the size of the data, which Spark reads and writes."""

import json
from collections.abc import Iterable, Mapping

from delta import DeltaTable
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from .store import Store, among
from .tables import Table


def read(spark: SparkSession, store: Store, table: Table) -> DataFrame:
    store.open(table)
    return spark.read.format("delta").load(store.path(table).for_spark)


def types(store: Store, table: Table) -> dict[str, str]:
    """Each column's type as `DataFrame.dtypes` spells it, or nothing if there is no table."""
    delta = store.latest(table)
    schema = StructType.fromJson(json.loads(delta.schema().to_json())) if delta else ()
    return {field.name: field.dataType.simpleString() for field in schema}


def replace(
    store: Store,
    table: Table,
    rows: DataFrame,
    where: str | None,
    comments: Mapping[str, str] = {},
) -> None:
    """In one commit, put `rows` in place of those that match, or of the whole table and schema."""
    standard = {name: comment for name, (_, comment) in table.columns.items()}
    rows = rows.select([_commented(name, {**comments, **standard}) for name in rows.columns])
    path = store.path(table).for_spark
    store.confirm_turn()
    if where and store.latest(table):
        writer = rows.write.format("delta").mode("overwrite")
        writer.options(replaceWhere=where, mergeSchema=True).save(path)
    else:
        creator = rows.writeTo(f"delta.`{path.replace('`', '``')}`").using("delta")
        for key, value in {**table.properties, "comment": table.about}.items():
            creator = creator.tableProperty(key, value)
        creator.partitionedBy(*map(F.col, table.partitioned_by)).createOrReplace()
    store.note_written(table)


def compact(spark: SparkSession, store: Store, table: Table, values: Iterable[object]) -> None:
    """Merge the small files where the first partition column has one of these values."""
    store.confirm_turn()
    where = among(table.partitioned_by[0], values)
    DeltaTable.forPath(spark, store.path(table).for_spark).optimize().where(
        where
    ).executeCompaction()
    store.note_written(table)


def _commented(name: str, comments: Mapping[str, str]) -> Column:
    return F.col(name).alias(name, metadata={"comment": comments[name]} if name in comments else {})
