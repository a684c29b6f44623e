"""Commits finished Parquet files to a Delta table, in a fraction of the time to rewrite them.

delta-spark offers this only in its Scala API, which setup.py's exact pin holds still.
"""

import json
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pyarrow import parquet
from pyspark.sql.types import StructType

from ...udfs.reading.source import Location
from .store import Row, Store
from .tables import Table

if TYPE_CHECKING:
    from ..run import Run

Slices = Callable[[Row], bool]  # picks partitions by their values


@dataclass(frozen=True)
class NewFile:
    location: Location
    partition: Mapping[str, object]
    name: str = field(default_factory=lambda: f"part-{uuid.uuid4()}.parquet")


def adopt(
    run: "Run", table: Table, schema: StructType, files: Sequence[NewFile], is_replaced: Slices
) -> None:
    """In one commit, move the files in, drop the partitions they replace, and fit the schema."""
    spark, store = run.spark, run.store
    jvm: Any = spark._jvm
    delta = jvm.org.apache.spark.sql.delta
    log = delta.DeltaLog.forTable(spark._jsparkSession, store.path(table).for_spark)
    transaction = log.startTransaction()
    transaction.readWholeTable()  # so that any other writer's commit meanwhile is a conflict

    def action(kind: str, members: Row) -> Any:
        return delta.actions.Action.fromJson(json.dumps({kind: members}))

    now, stored = int(1000 * time.time()), store.files(table).to_pylist()
    fields = list(_commented(schema, run.task.comments | table.comments))
    if transaction.readVersion() < 0:
        transaction.updateMetadataForNewTable(action("metaData", _new_table(table, fields, now)))
    else:
        metadata = json.loads(transaction.metadata().json())["metaData"]
        before = json.loads(metadata["schemaString"])["fields"]
        if not all(map(is_replaced, stored)):
            names = {own["name"] for own in before}
            fields = before + [own for own in fields if own["name"] not in names]
        if fields != before:
            transaction.updateMetadata(action("metaData", metadata | _schema(fields)), False)
    removed = [
        action("remove", {"path": file["path"], "deletionTimestamp": now, "dataChange": True})
        for file in filter(is_replaced, stored)
    ]
    added = [action("add", own | {"modificationTime": now}) for own in _moved(store, table, files)]
    # After a WRITE, unlike a manual update, Delta works out its checksum with no Spark job.
    operation = getattr(delta, "DeltaOperations$Write")(
        jvm.org.apache.spark.sql.SaveMode.Overwrite, *[jvm.scala.Option.empty()] * 8
    )
    store.confirm_turn()
    transaction.commit(jvm.PythonUtils.toSeq(removed + added), operation)
    store.note_written(table)


def _moved(store: Store, table: Table, files: Sequence[NewFile]) -> Iterator[Row]:
    for file in files:
        filesystem, path = file.location.filesystem, file.location.path
        if rows := parquet.read_metadata(path, filesystem=filesystem).num_rows:
            values = {name: str(file.partition[name]) for name in table.partitioned_by}
            folder = "/".join(f"{name}={value}" for name, value in values.items())
            size = filesystem.get_file_info(path).size
            (store.path(table) / folder).make_folder()
            filesystem.move(path, (store.path(table) / folder / file.name).location.path)
            yield {
                "path": f"{folder}/{file.name}",
                "partitionValues": values,
                "size": size,
                "dataChange": True,
                "stats": json.dumps({"numRecords": rows}),
            }


def _commented(schema: StructType, comments: Mapping[str, str]) -> Iterator[Row]:
    for own in schema.toNullable().jsonValue()["fields"]:
        yield own | {"metadata": {"comment": comments.get(own["name"], "")}}


def _schema(fields: list[Row]) -> Row:
    return {"schemaString": json.dumps({"type": "struct", "fields": fields})}


def _new_table(table: Table, fields: list[Row], now: int) -> Row:
    return {
        "id": str(uuid.uuid4()),
        "description": table.about,
        "format": {"provider": "parquet", "options": {}},
        "partitionColumns": table.partitioned_by,
        "configuration": table.properties,
        "createdTime": now,
        **_schema(fields),
    }
