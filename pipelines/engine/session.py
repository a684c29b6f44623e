"""The Spark session: the caller's if there is one, or else a local one with Delta."""

import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from pyspark import SparkConf, SparkContext, SparkFiles
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import SparkSession

from ..errors import NightscoreError
from ..task.load import CONF
from ..warehouse.paths import local_path, s3_endpoint
from .cluster import check_jvm, is_local, ready_executors
from .jars import DELTA_PACKAGE, cache_delta_jars, jar_settings
from .logs import children_write_to_log

log = logging.getLogger(__name__)

# Results depend on these, so they hold during a job even in a caller's session.
REQUIRED = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.ansi.enabled": "true",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.databricks.delta.properties.defaults.enableDeletionVectors": "false",
}
OF_THE_JVM = {"spark.master", "spark.driver.memory", "spark.driver.extraJavaOptions"}
LEAST_JAVA = 25
INSTALL_JAVA = (
    "Java 25 or later is needed: install it with 'apt install openjdk-25-jre-headless' "
    "or 'brew install openjdk@25', and point JAVA_HOME at it."
)


@contextmanager
def spark_session(
    settings: Mapping[str, str] = {}, uses_s3: bool = False
) -> Iterator[SparkSession]:
    """A session that is ready for a job. It is left running, for the next one."""
    spark = SparkSession.getActiveSession() or _start(settings, uses_s3)
    check_jvm(spark)
    ready_executors(spark.sparkContext)
    before = {key: spark.conf.get(key, None) for key in REQUIRED}
    for key, value in REQUIRED.items():
        spark.conf.set(key, value)
    try:
        yield spark
    finally:
        for key, value in before.items():
            spark.conf.unset(key) if value is None else spark.conf.set(key, value)


def is_submitted() -> bool:
    """Whether spark-submit started this process, and with it the JVM."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def sent_file(name: str) -> Path | None:
    """A file that spark-submit was given with `--files`. In cluster mode it is in the folder."""
    for uri in _submitted().get("spark.files", "").split(","):
        if uri.rpartition("/")[2] == quote(name):
            if uri.startswith("file:"):
                return Path(local_path(uri))
            with spark_session():
                return Path(SparkFiles.get(name))
    return None


def task_progress() -> tuple[int, int]:
    """Finished and all tasks of the stages that are running."""
    # Another thread asks, and the context is active well before it can answer.
    if not (spark := SparkSession._instantiatedSession):
        return 0, 0
    tracker = spark.sparkContext.statusTracker()
    stages = [s for id in tracker.getActiveStageIds() if (s := tracker.getStageInfo(id))]
    return sum(s.numCompletedTasks for s in stages), sum(s.numTasks for s in stages)


def _submitted() -> dict[str, str]:
    SparkContext._ensure_initialized()
    return dict(SparkConf().getAll())


def _start(settings: Mapping[str, str], uses_s3: bool) -> SparkSession:
    if not is_submitted():
        _check_java()
    log.info("Starting Spark")
    lines = (CONF / "spark-defaults.conf").read_text("utf-8").splitlines()
    chosen = dict(line.split(maxsplit=1) for line in lines if line and not line.startswith("#"))
    chosen["spark.sql.warehouse.dir"] = tempfile.gettempdir()  # unused, but Spark would create it
    submitted = _submitted() if is_submitted() else {}
    if is_own_machine := is_local({**settings, **submitted}.get("spark.master", "local")):
        chosen["spark.driver.host"] = "127.0.0.1"
        chosen["spark.sql.shuffle.partitions"] = str(2 * (os.cpu_count() or 1))
    if uses_s3 and s3_endpoint():
        chosen["spark.hadoop.fs.s3a.endpoint"] = s3_endpoint()
        chosen["spark.hadoop.fs.s3a.path.style.access"] = "true"
    chosen |= settings
    if submitted:
        # Its JVM is running, and whatever the submitter set stands.
        is_open = [key for key in chosen if key not in submitted and key not in OF_THE_JVM]
        chosen = {key: chosen[key] for key in is_open}
    else:
        chosen |= jar_settings(chosen, is_own_machine, uses_s3)
        if is_own_machine:
            os.environ["PYSPARK_PYTHON"] = sys.executable
    builder = SparkSession.Builder().config(map={**chosen})
    try:
        with children_write_to_log():
            spark = builder.getOrCreate()
    except PySparkRuntimeError as error:
        raise NightscoreError(
            "Spark did not start. Its first start fetches Delta's jars from Maven Central, "
            "so check the network, and any spark settings of the task."
        ) from error
    if chosen.get("spark.jars.packages") == DELTA_PACKAGE and "spark.jars" not in chosen:
        fetched = (spark.conf.get("spark.jars", None) or "").split(",")
        if jars := [Path(local_path(uri)) for uri in fetched if uri.startswith("file:")]:
            cache_delta_jars(jars)
    return spark


def _check_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not (java := shutil.which("java", path=str(Path(home, "bin")) if home else None)):
        raise NightscoreError(INSTALL_JAVA)
    banner = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    if not (version := re.search(r'version "(\d+)', banner)) or int(version[1]) < LEAST_JAVA:
        raise NightscoreError(INSTALL_JAVA)
