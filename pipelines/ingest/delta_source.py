"""Reads a Delta table as input. Only a full Delta reader gets deleted rows and renames right.

Its rows go from Spark straight to the cleaner, so no uncleaned copy is ever written.
"""

import hashlib
import logging
import pickle
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from delta import DeltaTable
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from ...udfs.cleaning.rows import CleaningPlan, Tally
from ...udfs.location import Location
from ...udfs.reading.survey import Survey
from ...udfs.staging import stage_partition
from ..errors import InputError, NightscoreError
from ..task.columns import Source
from .headers import InputColumn
from .inputs import Input
from .opening import File, open_file

log = logging.getLogger(__name__)
HEAD_CELLS = 2_000_000  # in which the spelling of its text columns is looked for


def open_table(
    spark: SparkSession, table: Input, source: Source, columns: Sequence[InputColumn]
) -> File | None:
    uri = re.sub(r"^s3:", "s3a:", table.table_path)
    delta = DeltaTable.forPath(spark, uri)
    detail, version = delta.detail().collect()[0], delta.history(1).collect()[0].version
    log.info("Reading version %s of %s", version, table.name)
    rows = spark.read.format("delta").load(uri, versionAsOf=version)
    for name, value in table.partition.items():
        if name not in detail.partitionColumns:
            raise InputError(f'{table.path} lies in a Delta table with no partition "{name}".')
        rows = rows.where(_column(name).eqNullSafe(F.lit(value).cast(rows.schema[name].dataType)))
    head = rows.limit(HEAD_CELLS // len(rows.columns)).toArrow()
    if not (file := open_file(table.with_rows(head), source, columns)):
        return None
    identity = " ".join(map(str, [detail.id, version, *table.partition.items()]))
    survey = Survey(hashlib.sha256(identity.encode()).hexdigest(), ())
    return replace(file, input=table, survey=survey, rows=rows)


def stage_table(
    rows: DataFrame, plan: CleaningPlan, records: Location, rejects: Location, prefix: str
) -> list[Tally]:
    """Clean each of Spark's partitions into two files, whose names start with the prefix."""
    positions = sorted(set(plan.positions.values()))
    rows = rows.select([_column(plan.layout.names[position]) for position in positions])
    parts, first_row = {}, 1
    counts = sorted(rows.groupBy(F.spark_partition_id()).count().collect())
    for partition, count in counts:
        name = f"{prefix}-{partition:06}.parquet"
        parts[partition] = first_row, (records / name), (rejects / name)
        first_row += count
    staged = rows.mapInArrow(partial(stage_partition, plan, parts), "tally binary").collect()
    tallies = [pickle.loads(row.tally) for row in staged]
    if [tally.rows for tally in tallies] != [count for _, count in counts]:
        raise NightscoreError(f"{plan.source_file} gave other rows when it was read again.")
    return tallies


def _column(name: str) -> Column:
    return F.col("`" + name.replace("`", "``") + "`")
