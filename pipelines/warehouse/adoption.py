"""Commits finished Parquet files to a Delta table, in a fraction of the time to rewrite them.

delta-spark offers this only in its Scala API, which setup.py's exact pin holds still.
"""

import json
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pyarrow import parquet
from pyspark.sql import SparkSession

from ...udfs.reading.source import Location
from .store import Row, Store
from .tables import Table


def adopt(
    spark: SparkSession,
    store: Store,
    table: Table,
    files: Sequence[Location],
    partition: Mapping[str, str],
    is_replaced: Callable[[Row], bool],
) -> None:
    """Move files into one partition of an existing table, and drop the partitions they replace."""
    jvm: Any = spark._jvm
    delta = jvm.org.apache.spark.sql.delta
    log = delta.DeltaLog.forTable(spark._jsparkSession, store.path(table).for_spark)
    transaction = log.startTransaction()
    transaction.readWholeTable()  # so that any other writer's commit meanwhile is a conflict
    now = int(1000 * time.time())
    actions = [
        {"remove": {"path": file["path"], "deletionTimestamp": now, "dataChange": True}}
        for file in store.files(table).to_pylist()
        if is_replaced(file)
    ]
    folder = "/".join(f"{name}={partition[name]}" for name in table.partitioned_by)
    (store.path(table) / folder).make_folder()
    for number, file in enumerate(files):
        if rows := parquet.read_metadata(file.path, filesystem=file.filesystem).num_rows:
            name = f"{folder}/part-{number:05}-{uuid.uuid4()}.snappy.parquet"
            size = file.filesystem.get_file_info(file.path).size
            added = {"path": name, "partitionValues": dict(partition), "size": size}
            added |= {
                "modificationTime": now,
                "dataChange": True,
                "stats": f'{{"numRecords":{rows}}}',
            }
            file.filesystem.move(file.path, (store.path(table) / name).location.path)
            actions.append({"add": added})
    parsed = [delta.actions.Action.fromJson(json.dumps(action)) for action in actions]
    operation = getattr(getattr(delta, "DeltaOperations$ManualUpdate$"), "MODULE$")
    store.confirm_turn()
    transaction.commit(jvm.PythonUtils.toSeq(parsed), operation)
    store.note_written(table)
