"""The Spark session: the caller's if there is one, or else one that is started here."""

import logging
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from pyspark import SparkConf, SparkContext, SparkFiles
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import SparkSession

from ..errors import NightscoreError, NoJava
from ..task.load import CONF
from .cluster import is_connect, is_local
from .jars import DELTA_PACKAGE, JAR_SETTINGS, cache_delta_jars, jar_settings
from .java import INSTALL_JAVA, has_java, is_submitted
from .logs import children_write_to_log

log = logging.getLogger(__name__)
# An expression's value depends on these, so they hold for it even in a caller's session.
REQUIRED = {"spark.sql.session.timeZone": "UTC", "spark.sql.ansi.enabled": "true"}
# Delta's parser drops a query's parameters otherwise: github.com/delta-io/delta/issues/7640
FOR_PARAMETERS = {"spark.sql.legacy.parameterSubstitution.constantsOnly": "true"}
OF_THE_JVM = {"spark.master", "spark.driver.memory", "spark.driver.extraJavaOptions"}
OF_DELTA = {"spark.sql.extensions", "spark.sql.catalog.spark_catalog"}
_started: list[SparkSession] = []


def spark_session(settings: Mapping[str, str] = {}, needs_delta: bool = False) -> SparkSession:
    """Return the active session, or start one, which is left running for the next job."""
    if not (spark := _active()):
        spark = _start(settings, needs_delta)
        _started[:] = [spark]
        log.info("Spark has started", extra={"resumes": True})
    return spark


def has_callers_session() -> bool:
    spark = _active()
    return spark is not None and spark not in _started


@contextmanager
def with_required_settings(spark: SparkSession) -> Iterator[None]:
    before = {key: spark.conf.get(key, None) for key in REQUIRED | FOR_PARAMETERS}
    for key, value in (REQUIRED | FOR_PARAMETERS).items():
        spark.conf.set(key, value)
    try:
        yield
    finally:
        for key, value in before.items():
            spark.conf.unset(key) if value is None else spark.conf.set(key, value)


def sent_file(name: str) -> Path | None:
    """Find a file that spark-submit was given with `--files`."""
    for uri in _submitted().get("spark.files", "").split(","):
        if uri.rpartition("/")[2] == quote(name):
            if uri.startswith("file:"):
                return _path_of(uri)
            spark_session()
            return Path(SparkFiles.get(name))
    return None


def task_progress() -> tuple[int, int]:
    """Count the finished tasks, and all tasks, of the stages that are running."""
    if not _started or is_connect(_started[0]):
        return 0, 0
    tracker = _started[0].sparkContext.statusTracker()
    stages = list(filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())))
    return sum(s.numCompletedTasks for s in stages), sum(s.numTasks for s in stages)


def _active() -> SparkSession | None:
    with suppress(PySparkRuntimeError):
        return SparkSession.active()
    if connect := sys.modules.get("pyspark.sql.connect.session"):
        return connect.SparkSession.getActiveSession()
    return None


def _submitted() -> dict[str, str]:
    SparkContext._ensure_initialized()  # the only way to read them before a context starts
    return dict(SparkConf().getAll())


def _start(settings: Mapping[str, str], needs_delta: bool) -> SparkSession:
    if os.environ.get("SPARK_REMOTE") or "spark.remote" in settings:
        log.info("Connecting to Spark")
        with children_write_to_log():
            return SparkSession.Builder().config(map={**settings}).getOrCreate()
    if not (is_submitted() or has_java()):
        raise NoJava(INSTALL_JAVA)
    log.info("Starting Spark")
    chosen = _with_defaults(settings, needs_delta)
    try:
        with children_write_to_log():
            spark = SparkSession.Builder().config(map={**chosen}).getOrCreate()
    except PySparkRuntimeError as error:
        raise NightscoreError(
            "Spark did not start. Its first start fetches Delta's jars from Maven Central, "
            "so check the network, and any spark settings of the task."
        ) from error
    if chosen.get("spark.jars.packages") == DELTA_PACKAGE and "spark.jars" not in chosen:
        fetched = (spark.conf.get("spark.jars", None) or "").split(",")
        if jars := [_path_of(uri) for uri in fetched if uri.startswith("file:")]:
            cache_delta_jars(jars)
    return spark


def _with_defaults(settings: Mapping[str, str], needs_delta: bool) -> dict[str, str]:
    lines = (CONF / "spark-defaults.conf").read_text("utf-8").splitlines()
    chosen = dict(line.split(maxsplit=1) for line in lines if line and not line.startswith("#"))
    chosen["spark.sql.warehouse.dir"] = tempfile.gettempdir()  # unused, but Spark would create it
    submitted = _submitted() if is_submitted() else {}
    if is_this_machine := is_local({**settings, **submitted}.get("spark.master", "local")):
        chosen["spark.driver.host"] = "127.0.0.1"
        chosen["spark.sql.shuffle.partitions"] = str(2 * (os.cpu_count() or 1))
    if submitted:
        # Its JVM is running, with or without Delta's jars, and whatever the submitter set stands.
        has_delta = needs_delta or any("delta-spark" in submitted.get(k, "") for k in JAR_SETTINGS)
        defaults = {key: v for key, v in chosen.items() if has_delta or key not in OF_DELTA}
        taken = {*submitted, *OF_THE_JVM}
        return {key: value for key, value in {**defaults, **settings}.items() if key not in taken}
    if is_this_machine:
        os.environ["PYSPARK_PYTHON"] = sys.executable
    chosen |= settings
    return chosen | jar_settings(chosen, is_this_machine)


def _path_of(file_uri: str) -> Path:
    return Path(unquote(urlsplit(file_uri).path))
