"""Checks that the JVM and the executors have what a job needs, and sends them its code."""

import re
import sys
import tempfile
import zipfile
from functools import cache
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JError
from pyspark import SparkContext
from pyspark.sql import SparkSession

from ... import udfs
from ..errors import NightscoreError
from .jars import DELTA_PACKAGE, DELTA_VERSION, SPARK_VERSION

DELTA_EXTENSION = "io.delta.sql.DeltaSparkSessionExtension"
LEAST_ON_EXECUTORS = {"numpy": (2, 5), "numba": (0, 68), "pandas": (2, 3), "pyarrow": (27, 0)}


def is_local(master: str) -> bool:
    return bool(re.fullmatch(r"local(\[.*\])?", master))


def check_jvm(spark: SparkSession) -> None:
    """Even a patch release of Spark can break Delta's jars, and only at some later commit."""
    if not spark.version.startswith(SPARK_VERSION):
        raise NightscoreError(
            f"This is Spark {spark.version}, and Nightscore needs {SPARK_VERSION}."
        )
    jvm: Any = spark._jvm
    try:
        found = getattr(getattr(jvm.io.delta, "package$"), "MODULE$").VERSION()
    except TypeError, Py4JError:  # py4j takes a class that is not there for a package
        found = None
    if found != DELTA_VERSION:
        raise NightscoreError(
            f"Spark has {f'Delta {found}' if found else 'no Delta jars'}. Give spark-submit "
            f"--packages {DELTA_PACKAGE}, or those jars with --jars."
        )
    if DELTA_EXTENSION not in (spark.conf.get("spark.sql.extensions", None) or ""):
        raise NightscoreError(f"Add {DELTA_EXTENSION} to spark.sql.extensions.")


@cache
def ready_executors(context: SparkContext) -> None:
    """Unless they are this machine's own Python, check their libraries and send `udfs`."""
    if not is_local(str(context.master)):
        _check_libraries(context)
        folder = context._temp_dir or tempfile.mkdtemp()  # Spark removes its own at exit
        context.addPyFile(str(zip_udfs(Path(folder))))


def _check_libraries(context: SparkContext) -> None:
    names = list(LEAST_ON_EXECUTORS)

    def installed(_: int) -> dict[str, str]:  # nested, so that it travels without this module
        from importlib.metadata import distributions

        return {
            own.name.lower(): own.version for own in distributions() if own.name.lower() in names
        }

    tasks = context.defaultParallelism
    try:
        answers = context.parallelize(range(tasks), tasks).map(installed).collect()
    except Py4JError as error:
        python = ".".join(map(str, sys.version_info[:2]))
        raise NightscoreError(
            f"The executors could not run Python {python}. Set spark.pyspark.python to one that "
            "has numpy, numba, pandas and pyarrow."
        ) from error
    for found in answers:
        for name, least in LEAST_ON_EXECUTORS.items():
            if tuple(map(int, re.findall(r"\d+", found.get(name, ""))[:2])) < least:
                raise NightscoreError(
                    f"An executor has {name} {found.get(name, 'not installed')}, and needs "
                    f"{least[0]}.{least[1]} or later. Install it, or set spark.pyspark.python."
                )


def zip_udfs(folder: Path) -> Path:
    source, target = Path(udfs.__file__).parent, folder / "nightscore_udfs.zip"
    with zipfile.ZipFile(target, "w") as archive:
        archive.writestr("nightscore/__init__.py", "")
        for module in sorted(source.rglob("*.py")):
            archive.write(module, Path("nightscore/udfs") / module.relative_to(source))
    return target
