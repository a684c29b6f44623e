"""The Spark session: the caller's if there is one, or else a local one with Delta."""

import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from delta import configure_spark_with_delta_pip
from pyspark import SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import SparkSession

from .. import udfs
from .errors import NightscoreError
from .logs import children_write_to_log
from .task.load import CONF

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
# What the delta-spark of setup.py needs beyond Spark's own jars.
DELTA_JARS = (
    *(f"io.delta_delta-{part}-4.4.1" for part in ("spark_4.2_2.13", "storage")),
    *(f"io.delta_delta-kernel-{part}-4.4.1" for part in ("api", "defaults", "unitycatalog")),
    *(f"io.unitycatalog_unitycatalog-{part}-0.6.0" for part in ("client", "hadoop")),
)
INSTALL_JAVA = (
    "Java 17 or later is needed: install it with 'apt install openjdk-17-jre-headless' "
    "or 'brew install openjdk@17'."
)


@contextmanager
def spark_session(settings: Mapping[str, str] = {}) -> Iterator[SparkSession]:
    """A session that is ready for a job. It is left running, for the next one."""
    spark = SparkSession.getActiveSession() or _start(settings)
    ship_udfs(spark.sparkContext)
    before = {key: spark.conf.get(key, None) for key in REQUIRED}
    for key, value in REQUIRED.items():
        spark.conf.set(key, value)
    try:
        yield spark
    finally:
        for key, value in before.items():
            spark.conf.unset(key) if value is None else spark.conf.set(key, value)


@cache
def ship_udfs(context: SparkContext) -> None:
    """Send `nightscore.udfs` to the executors, unless they are this machine's own Python."""
    if not _is_local(str(context.master)):
        folder = context._temp_dir or tempfile.mkdtemp()  # Spark removes its own at exit
        context.addPyFile(str(zip_udfs(Path(folder))))


def zip_udfs(folder: Path) -> Path:
    source, target = Path(udfs.__file__).parent, folder / "nightscore_udfs.zip"
    with zipfile.ZipFile(target, "w") as archive:
        archive.writestr("nightscore/__init__.py", "")
        for module in sorted(source.rglob("*.py")):
            archive.write(module, Path("nightscore/udfs") / module.relative_to(source))
    return target


def task_progress() -> tuple[int, int]:
    """Finished and all tasks of the stages that are running."""
    # Another thread asks, and the context is active well before it can answer.
    if not (spark := SparkSession._instantiatedSession):
        return 0, 0
    tracker = spark.sparkContext.statusTracker()
    stages = [s for id in tracker.getActiveStageIds() if (s := tracker.getStageInfo(id))]
    return sum(s.numCompletedTasks for s in stages), sum(s.numTasks for s in stages)


def _start(settings: Mapping[str, str]) -> SparkSession:
    _check_java()
    log.info("Starting Spark")
    lines = (CONF / "spark-defaults.conf").read_text("utf-8").splitlines()
    chosen = dict(line.split(maxsplit=1) for line in lines if line and not line.startswith("#"))
    chosen["spark.sql.warehouse.dir"] = tempfile.gettempdir()  # unused, but Spark would create it
    if is_local := _is_local(settings.get("spark.master", "local")):
        chosen["spark.driver.host"] = "127.0.0.1"
        chosen["spark.sql.shuffle.partitions"] = str(2 * (os.cpu_count() or 1))
        os.environ["PYSPARK_PYTHON"] = sys.executable
    builder = SparkSession.Builder().config(map={**chosen, **settings})
    own_jars = {"spark.jars.packages", "spark.driver.extraClassPath"} & settings.keys()
    if is_local and not own_jars and (jars := _fetched_jars()):
        builder = builder.config("spark.driver.extraClassPath", os.pathsep.join(jars))
    else:
        packages = settings.get("spark.jars.packages", "").replace(",", " ").split()
        builder = configure_spark_with_delta_pip(builder, packages)
    try:
        with children_write_to_log():
            return builder.getOrCreate()
    except PySparkRuntimeError as error:
        raise NightscoreError(
            "Spark did not start. Its first start fetches Delta's jars from Maven Central, "
            "so check the network, and any spark settings of the task."
        ) from error


def _is_local(master: str) -> bool:
    return bool(re.fullmatch(r"local(\[.*\])?", master))


def _fetched_jars() -> list[str]:
    """Delta's jars, if Ivy has them all. Going through Ivy again would slow every Python task."""
    paths = [Path.home() / ".ivy2.5.2" / "jars" / f"{name}.jar" for name in DELTA_JARS]
    return list(map(str, paths)) if all(path.is_file() for path in paths) else []


def _check_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not (java := shutil.which("java", path=str(Path(home, "bin")) if home else None)):
        raise NightscoreError(INSTALL_JAVA)
    banner = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    if not (version := re.search(r'version "(\d+)', banner)) or int(version[1]) < 17:
        raise NightscoreError(INSTALL_JAVA)
