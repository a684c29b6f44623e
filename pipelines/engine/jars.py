"""The jars that Spark needs beyond its own, named after the packages that are installed."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import pyspark
from platformdirs import user_cache_path

JAR_SETTINGS = {"spark.jars", "spark.jars.packages", "spark.driver.extraClassPath"}


def _versions(jars: Iterable[Path]) -> dict[str, str]:
    """Each artifact's version, from names such as `hadoop-client-api-3.5.0.jar`."""
    names = (re.fullmatch(r"(.+?)-(\d.*)", jar.stem) for jar in jars)
    return {name[1]: name[2] for name in names if name}


_SPARK_HOME = Path(os.environ.get("SPARK_HOME") or Path(pyspark.__file__).parent)
_IN_SPARK = _versions(_SPARK_HOME.glob("jars/*.jar"))
SPARK_VERSION, DELTA_VERSION = version("pyspark"), version("delta-spark")
DELTA_PACKAGE = f"io.delta:delta-spark_{SPARK_VERSION.rpartition('.')[0]}_2.13:{DELTA_VERSION}"
S3_PACKAGE = f"org.apache.hadoop:hadoop-aws:{_IN_SPARK.get('hadoop-client-api')}"


def jar_settings(settings: Mapping[str, str], is_local: bool) -> dict[str, str]:
    """Return what a new session must add to its settings to have Delta."""
    given = " ".join(settings.get(key, "") for key in JAR_SETTINGS)
    if "delta-spark" in given:
        return {}
    # Spark puts whatever Ivy fetches on Python's path too, which slows every task.
    if is_local and not given.strip() and delta_jars_folder().is_dir():
        return {
            "spark.driver.extraClassPath": os.pathsep.join(
                map(str, delta_jars_folder().glob("*.jar"))
            )
        }
    packages = [DELTA_PACKAGE, *settings.get("spark.jars.packages", "").replace(",", " ").split()]
    return {"spark.jars.packages": ",".join(packages)}


def cache_delta_jars(fetched: Iterable[Path]) -> None:
    """Keep those of Ivy's `GROUP_ARTIFACT-VERSION.jar` files that Spark does not have itself."""
    needed = [
        jar for jar in fetched if not any(f"_{artifact}-" in jar.name for artifact in _IN_SPARK)
    ]
    with suppress(OSError):  # with no cache, the next session asks Ivy again
        delta_jars_folder().parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=delta_jars_folder().parent) as partial:
            for jar in needed:
                shutil.copy(jar, partial)
            Path(partial).rename(delta_jars_folder())


def delta_jars_folder() -> Path:
    return user_cache_path("nightscore") / DELTA_PACKAGE.partition(":")[2].replace(":", "-")
