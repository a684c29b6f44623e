"""Checks that the executors have what a job needs, and sends them its code if they lack it."""

import atexit
import hashlib
import json
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from ... import udfs
from ..errors import NightscoreError
from .jars import SPARK_VERSION

LEAST_ON_EXECUTORS = {"numpy": (2, 5), "numba": (0, 68), "pandas": (2, 3), "pyarrow": (27, 0)}
UDFS = Path(udfs.__file__).parent


def is_local(master: str) -> bool:
    return bool(re.fullmatch(r"local(\[.*\])?", master))


def is_connect(spark: SparkSession) -> bool:
    return type(spark).__module__.startswith("pyspark.sql.connect")


@cache
def ready_executors(spark: SparkSession) -> int:
    """Prepare a session's executors for tasks, and return how many cores they have."""
    if not spark.version.startswith(SPARK_VERSION.rpartition(".")[0]):
        raise NightscoreError(
            f"This is Spark {spark.version}, and Nightscore needs {SPARK_VERSION}."
        )
    answers = _ask_executors(spark)
    for answer in answers:
        _check_libraries(answer["libraries"])
    if any(answer["code"] != answer["drivers_code"] for answer in answers):
        _send_code(spark)
    return len(answers)


def _ask_executors(spark: SparkSession) -> list[dict[str, Any]]:
    """Run a task on each core. Its functions are nested, so they travel without this module."""
    names = list(LEAST_ON_EXECUTORS)

    def digest(folder: Path) -> str:
        files = sorted(folder.rglob("*.py"))
        return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()

    drivers_code = digest(UDFS)

    def answer(_: Iterable[Any]) -> Iterator[Any]:
        from importlib.metadata import distributions
        from importlib.util import find_spec
        from itertools import islice

        import pyarrow

        was_imported = "nightscore" in sys.modules
        spec = find_spec("nightscore") and find_spec("nightscore.udfs")
        if not was_imported:  # or it would hide the code that is sent
            sys.modules.pop("nightscore", None)
        installed = {name: d.version for name in names for d in islice(distributions(name=name), 1)}
        code = digest(Path(spec.origin).parent) if spec and spec.origin else None
        facts = {"libraries": installed, "code": code, "drivers_code": drivers_code}
        yield pyarrow.record_batch({"answer": [json.dumps(facts)]})

    try:
        rows = spark.range(100_000).mapInArrow(answer, "answer string").collect()
    except (PySparkException, Py4JError) as error:
        python = ".".join(map(str, sys.version_info[:2]))
        raise NightscoreError(
            f"The executors could not run Python {python}. Set spark.pyspark.python to one that "
            "has numpy, numba, pandas and pyarrow."
        ) from error
    return [json.loads(row.answer) for row in rows]


def _check_libraries(installed: dict[str, str]) -> None:
    for name, least in LEAST_ON_EXECUTORS.items():
        if tuple(map(int, re.findall(r"\d+", installed.get(name, ""))[:2])) < least:
            raise NightscoreError(
                f"An executor has {name} {installed.get(name, 'not installed')}, and needs "
                f"{least[0]}.{least[1]} or later. Install it, or set spark.pyspark.python."
            )


def _send_code(spark: SparkSession) -> None:
    archive = str(zipped_udfs())
    if is_connect(spark):
        spark.addArtifacts(archive, pyfile=True)
    else:
        spark.sparkContext.addPyFile(archive)


@cache
def zipped_udfs() -> Path:
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with zipfile.ZipFile(target := folder / "nightscore_udfs.zip", "w") as archive:
        archive.writestr("nightscore/__init__.py", "")
        for module in sorted(UDFS.rglob("*.py")):
            archive.write(module, Path("nightscore/udfs") / module.relative_to(UDFS))
    return target
