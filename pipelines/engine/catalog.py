"""The session in which Spark knows tables by name."""

from collections.abc import Mapping

from pyspark.sql import SparkSession

from ..task.schema import METASTORE
from .session import spark_session


def catalog_session(settings: Mapping[str, str], needs_delta: bool = False) -> SparkSession:
    return spark_session(METASTORE | dict(settings), needs_delta)


def described(spark: SparkSession, table: str) -> dict[str, str]:
    """Return what the catalog knows of a table, such as its `Provider` and `Location`.

    The name must be a checked one, since this statement cannot take it as a parameter.
    """
    rows = spark.sql(f"DESCRIBE TABLE EXTENDED {table}").collect()
    names = [row.col_name for row in rows]
    heading = "# Detailed Table Information"
    details = rows[names.index(heading) :] if heading in names else []
    return {row.col_name: row.data_type for row in details}


def delta_location(spark: SparkSession, table: str) -> str | None:
    """Return where a Delta table's files are, if that is a place which tasks can read."""
    about = described(spark, table)
    is_reachable = about.get("Location", "").startswith(("file:", "s3:", "s3a:"))
    return about["Location"] if about.get("Provider") == "delta" and is_reachable else None
